/* A CSV file as a table with a header. The sheet owns all its text; a zeroed one is empty. */
#pragma once

#include "base/arena.h"
#include "cli/args.h"

/* The columns that --rejects adds. A file that has them is read without them. */
#define SHEET_LINE_COLUMN "settle_line"
#define SHEET_REASON_COLUMN "settle_reason"
/* In such a file, this in front of a cell keeps a spreadsheet from reinterpreting it. */
#define SHEET_TEXT_MARK '\''

struct sheet {
    struct arena arena;
    const char *name; /* of the file, for messages */
    char delimiter;
    int64_t header_line;
    const char **header;
    size_t width;
    const char **cells; /* row by row; NULL for an empty cell without quotes */
    int64_t *lines;     /* where each row begins */
    size_t row_count, row_capacity;
    size_t *chosen; /* the column for each parameter */
    size_t chosen_count;
};

/* --columns, --delimiter and --skip. */
extern const struct flag sheet_flags[];

/* Free the sheet whatever the result. */
bool sheet_read(struct sheet *sheet, const struct args *args, const char *path,
                struct error *error);
void sheet_free(struct sheet *sheet);

/* The cell that a row gives to a parameter, counted from 0. */
const char *sheet_param(const struct sheet *sheet, size_t row, size_t param);
/* Whether two names are the same but for case and the spaces around them. */
bool sheet_same_name(const char *left, const char *right);
/* The names of the chosen columns, parted by commas. */
const char *sheet_chosen_names(struct sheet *sheet);
