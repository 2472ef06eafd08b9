/* A CSV file as a table with a header. Of its rows, only the cells that are parameters stay in
 * memory. The table owns all its text; a zeroed one is empty. */
#pragma once

#include "cli/csv/csv_header.h"

/* In a file that the command writes, this in front of a cell keeps a spreadsheet from
 * reinterpreting it. */
#define CSV_TEXT_MARK '\''

struct csv_table {
    struct arena arena;
    const char *name; /* of the file, for messages */
    struct dialect dialect;
    bool from_rejects;
    int64_t header_line;
    const char **header;
    size_t *sources; /* the file's column for each of the table's */
    size_t width;
    size_t *chosen; /* the table's column for each parameter */
    size_t chosen_count;
    struct buffer cells; /* the chosen ones of all rows: a mark, the text and a NUL each */
    int64_t *lines;      /* where each row begins */
    size_t row_count, row_capacity;
    FILE *originals; /* under --rejects: each row's length and text, as in the file */
};

struct csv_cell {
    const char *text;
    bool quoted;
};

extern const struct flag csv_flags[];

/* Stops reading once the rows are more than a group holds. Free the table whatever the result. */
bool csv_table_read(struct csv_table *csv, const struct args *args, const char *path,
                    struct error *error);
void csv_table_free(struct csv_table *csv);

/* Gives the parameters' cells one after the other, row by row. `at` begins as 0. */
struct csv_cell csv_next_cell(const struct csv_table *csv, size_t *at);
/* All `width` cells of a row, in the arena, or NULL. Ask for rows in rising order: `next` begins as
 * 0, and is the row after the last one read. */
struct csv_cell *csv_original(const struct csv_table *csv, size_t row, size_t *next,
                              struct arena *arena, struct error *error);
/* The names of the chosen columns, separated by commas. */
const char *csv_chosen_names(struct csv_table *csv);
/* The refusal of a file whose rows up to `line` are too much for one message. */
bool csv_refuse_size(int64_t line, struct error *error);
