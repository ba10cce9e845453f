// A decision tree of 7 rules, compiled by treecompile 0.1.0.
#ifndef TREECOMPILE_529312F1_H
#define TREECOMPILE_529312F1_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#if DBL_MANT_DIG != 53 || FLT_EVAL_METHOD == 2 || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "This tree needs 64-bit doubles and NaN. Do without -ffast-math and x87 arithmetic."
#endif

// Set every field. Text is UTF-8. A missing number is NAN, and missing text is NULL or "".
typedef struct {
    const char *contract; // contract: monthly, one year or two years
    double satisfaction; // satisfaction: a number
    double support_calls; // support_calls: a number
    const char *autopay; // autopay: true or false, in any usual spelling
    double monthly_fee; // monthly_fee: a number
    const char *joined; // joined: a date, as YYYY-MM-DD
} tree_row;

// Sets *answer to the predicted 'churned' and returns NULL.
// If the row has no answer, returns a message that names the column, and leaves *answer alone.
static inline const char *tree_classify(const tree_row *row, const char **answer);

// Keeps the first error, which is the one on the row's true path.
static inline void tree_fail(const char **error, const char *message) {
    if (!*error) *error = message;
}

// A part of one of the row's strings. It is empty if the value is missing.
typedef struct {
    const char *start;
    size_t length;
} tree_text;

static inline tree_text tree_read_text(const char *cell) {
    tree_text text;
    text.start = cell ? cell : "";
    while (*text.start == ' ') text.start++;
    text.length = strlen(text.start);
    while (text.length && text.start[text.length - 1] == ' ') text.length--;
    return text;
}

static inline bool tree_is(tree_text text, const char *other) {
    return strlen(other) == text.length && memcmp(text.start, other, text.length) == 0;
}

// Whether a text is in a sorted list.
static inline bool tree_in(tree_text text, const char *const *list, size_t count) {
    while (count) {
        const size_t half = count / 2;
        const int order = strncmp(list[half], text.start, text.length);
        if (order == 0 && list[half][text.length] == '\0') return true;
        if (order < 0) list += half + 1;
        count = order < 0 ? count - half - 1 : half;
    }
    return false;
}

static inline bool tree_is_gap(tree_text text) {
    static const char *const gaps[] = {"", "#N/A", "?", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"};
    return tree_in(text, gaps, sizeof gaps / sizeof *gaps);
}

// A calendar day as the number YYYYMMDD. A missing one is NAN, which fails every comparison.
static inline double tree_read_date(tree_text text, const char *message, const char **error) {
    static const char shape[] = "0000-00-00";
    bool valid = text.length == 10 || (text.length > 10 && (text.start[10] == 'T' || text.start[10] == ' '));
    long number = 0;
    for (size_t i = 0; valid && i < 10; i++) {
        const char c = text.start[i];
        valid = shape[i] == '-' ? c == '-' : c >= '0' && c <= '9';
        if (valid && c != '-') number = number * 10 + (c - '0');
    }
    const long year = number / 10000, month = number / 100 % 100, day = number % 100;
    const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    const long days = month == 2 ? 28 + leap : month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
    valid = valid && year && month >= 1 && month <= 12 && day >= 1 && day <= days;
    if (!valid && !tree_is_gap(text)) tree_fail(error, message);
    return valid ? (double)number : (double)NAN;
}

// "true" or "false", or empty if the text is neither.
static inline tree_text tree_read_boolean(tree_text text) {
    static const char *const words[2][6] = {
        {"false", "f", "no", "n", "0", "0.0"},
        {"true", "t", "yes", "y", "1", "1.0"},
    };
    char word[8] = "";
    for (size_t i = 0; text.length < sizeof word && i < text.length; i++) {
        const char c = text.start[i];
        word[i] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    }
    for (size_t i = 0; i < sizeof *words / sizeof **words; i++) {
        if (strcmp(word, words[0][i]) == 0) return tree_read_text("false");
        if (strcmp(word, words[1][i]) == 0) return tree_read_text("true");
    }
    return tree_read_text("");
}

static inline const char *tree_decide(const tree_row *row, const char **error) {
    (void)error;
    const tree_text contract = tree_read_text(row->contract);
    if (tree_is(contract, "one year") || tree_is(contract, "two years")) {
        if (row->satisfaction <= 2) {
            return "yes"; // rule 1
        }
        return "no"; // rule 2
    }
    if (row->support_calls > 3) {
        return "yes"; // rule 7
    }
    if (!tree_is(tree_read_boolean(tree_read_text(row->autopay)), "false")) {
        return "no"; // rule 6
    }
    if (row->monthly_fee > 59.4) {
        return "yes"; // rule 5
    }
    if (tree_read_date(tree_read_text(row->joined), "Column 'joined' needs a date as YYYY-MM-DD.", error) >= 20240105) {
        return "yes"; // rule 4
    }
    return "no"; // rule 3
}

static inline const char *tree_classify(const tree_row *row, const char **answer) {
    const char *error = NULL;
    const char *decided = tree_decide(row, &error);
    if (!error) *answer = decided;
    return error;
}

#endif
