/* A CSV file as a table with a header. Of its rows, only the cells that are parameters stay in
 * memory. The sheet owns all its text; a zeroed one is empty. */
#pragma once

#include "cli/layout.h"

/* In a file of rejects, this in front of a cell keeps a spreadsheet from reinterpreting it. */
#define SHEET_TEXT_MARK '\''

struct sheet {
    struct arena arena;
    const char *name; /* of the file, for messages */
    struct dialect dialect;
    bool from_rejects;
    int64_t header_line;
    const char **header;
    size_t *sources; /* the file's column for each of the sheet's */
    size_t width;
    size_t *chosen; /* the sheet's column for each parameter */
    size_t chosen_count;
    struct buffer cells; /* the chosen ones of all rows: a mark, the text and a NUL each */
    int64_t *lines;      /* where each row begins */
    size_t row_count, row_capacity;
    FILE *originals; /* under --rejects: each row's length and text, as in the file */
};

struct sheet_cell {
    const char *text;
    bool quoted;
};

extern const struct flag sheet_flags[];

/* Stops reading as soon as the rows are more than a group can hold. Free the sheet whatever the
 * result. */
bool sheet_read(struct sheet *sheet, const struct args *args, const char *path,
                struct error *error);
void sheet_free(struct sheet *sheet);

/* Gives the parameters' cells one after the other, row by row. `at` begins as 0. */
struct sheet_cell sheet_next_cell(const struct sheet *sheet, size_t *at);
/* All `width` cells of a row, in the arena, or NULL. Ask for rows in rising order: `next` begins as
 * 0, and is the row after the last one read. */
struct sheet_cell *sheet_original(const struct sheet *sheet, size_t row, size_t *next,
                                  struct arena *arena, struct error *error);
/* The names of the chosen columns, parted by commas. */
const char *sheet_chosen_names(struct sheet *sheet);
/* The refusal of a file whose rows up to `line` are too much for one message. */
bool sheet_refuse_size(int64_t line, struct error *error);
