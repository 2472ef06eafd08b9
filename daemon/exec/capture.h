/* What a run keeps of its steps' rows, command tags and notices, within bounds. */
#pragma once

#include "base/buffer.h"
#include "exec/steps.h"

struct capture {
    struct detail **details; /* one for each step, made when first needed */
    struct buffer rows;      /* of the step being answered */
    struct buffer notices;   /* of `notice_step` */
    uint32_t notice_step, notice_count;
    size_t kept_bytes;
};

struct exact_rows {
    bool asked_binary;      /* the last step that was sent asks for binary rows */
    bool has_styled_text;   /* since the styles were last checked */
    struct held_rows *held; /* binary rows that are yet to be turned into text */
};

/* capture.c */
struct detail *capture_detail(struct run *run, uint32_t step);
/* Whether one step may keep so many bytes of rows. */
bool capture_rows_fit(const struct run *run, size_t length);
/* Adds a row to those of the step being answered, and returns whether it fitted. */
bool capture_row(struct run *run, const PGresult *result, int row);
void capture_end_rows(struct run *run, uint32_t step);
/* Takes in a row or the closing result. Returns whether the step has ended. */
bool capture_result(struct run *run, uint32_t step, PGresult *result);
/* A later statement of the step has rows, which take the place of those so far. */
void capture_drop_result(struct run *run, uint32_t step);
void capture_notice(struct run *run, uint32_t step, const PGresult *notice);
/* Puts the notices gathered so far into their step's detail. */
void capture_close_notices(struct run *run);
/* The steps have all ended: gives each its times. */
void capture_finish(struct run *run);
/* A bounded copy in valid UTF-8. NULL gives NULL. */
char *capture_text(const char *text);
void capture_clear(struct run *run);

/* exact_rows.c */
/* Whether a `$result` may read the entry's results. */
bool exact_rows_wanted(const struct run *run, const struct entry *entry);
bool exact_rows_need_binary(const struct run *run, const struct entry *entry);
/* Sees each of a step's rows first. Returns whether the row is binary, and so is held here. */
bool exact_rows_take(struct run *run, uint32_t step, const PGresult *result);
/* Has the run start over with text, if the error may be that a type has no binary form. */
void exact_rows_note_error(struct run *run, const PGresult *error);
/* After steps whose rows came as text: has the run start over if the styles did not allow that. */
void exact_rows_check(struct run *run, const struct entry *entry, uint32_t step);
/* Sends a flight that turns the binary rows into text. False if there are none. */
bool exact_rows_convert(struct run *run, run_action *then);
void exact_rows_clear(struct run *run);
