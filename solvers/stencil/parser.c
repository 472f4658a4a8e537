#include "solvers/stencil/parser.h"

#include "solvers/io/text/text.h"
#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Scope scope;
    const char *text, *at;
    int nesting, operations, noises;
    Error *error;
} Parser;

typedef struct {
    const char *name;
    Op op;
    int arguments;
    int axis;
} Function;

static const Function functions[] = {{"laplacian", OP_LAPLACIAN, 1},   {"ddx", OP_SLOPE, 1, AXIS_X},
                                     {"ddy", OP_SLOPE, 1, AXIS_Y},     {"ddz", OP_SLOPE, 1, AXIS_Z},
                                     {"d2x", OP_CURVATURE, 1, AXIS_X}, {"d2y", OP_CURVATURE, 1, AXIS_Y},
                                     {"d2z", OP_CURVATURE, 1, AXIS_Z}, {"noise", OP_NOISE, 0},
#define AS_FUNCTION(op, name, arguments) {#name, OP_##op, arguments},
                                     STENCIL_FUNCTIONS(AS_FUNCTION)
#undef AS_FUNCTION
};

typedef struct {
    const char *symbol;
    Op op;
    int precedence;
    bool swaps; // its operands
} Operator;

enum { COMPARISON = 3 };

// A symbol comes before any shorter one that it starts with.
static const Operator operators[] = {
    {"||", OP_OR, 1},
    {"&&", OP_AND, 2},
    {"<=", OP_AT_MOST, COMPARISON},
    {">=", OP_AT_MOST, COMPARISON, true},
    {"==", OP_EQUAL, COMPARISON},
    {"!=", OP_UNEQUAL, COMPARISON},
    {"<", OP_LESS, COMPARISON},
    {">", OP_LESS, COMPARISON, true},
    {"+", OP_ADD, 4},
    {"-", OP_SUBTRACT, 4},
    {"*", OP_MULTIPLY, 5},
    {"/", OP_DIVIDE, 5},
};

static bool is_name_character(char c) { return isalnum((unsigned char)c) || c == '_'; }
static bool starts_name(char c) { return is_name_character(c) && !isdigit((unsigned char)c); }

// Returns NULL. Of a long text it shows only the part around the place.
PRINTF_LIKE(3) static const Expression *fail_at(const Parser *parser, const char *place, const char *format, ...) {
    enum { SHOWN = 60 };
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(parser->error->message, sizeof parser->error->message, format, arguments);
    va_end(arguments);
    const char *first = place - min_int64(SHOWN, place - parser->text), *end = place + strnlen(place, SHOWN);
    while (first > parser->text && is_continuation_byte(*first)) first--;
    while (end > place && is_continuation_byte(*end)) end--;
    error_prefix(parser->error, "column %d of \"%s%.*s%s\"", (int)text_column(parser->text, place),
                 first > parser->text ? "..." : "", (int)(end - first), first, *end ? "..." : "");
    return NULL;
}

static const Expression *fail_to_find(const Parser *parser, const char *wanted) {
    const char *at = parser->at;
    size_t length = 0;
    const Lookalike *lookalike = find_lookalike(at, &length);
    if (lookalike && lookalike->plain)
        return fail_at(parser, at, "this is %s; type %c in its place", lookalike->name, lookalike->plain);
    if (lookalike) return fail_at(parser, at, "this is %s; remove it", lookalike->name);
    if (!*at) return fail_at(parser, at, "it ends where %s should follow", wanted);
    uint32_t code = 0;
    length = next_character(at, &code);
    const char *cure = *at == '='                 ? "; == compares, and each statement is a string of its own"
                       : *at == '%'               ? "; write mod(a, b)"
                       : *at == '?'               ? "; write where(condition, a, b)"
                       : *at == '&' || *at == '|' ? "; write && or ||"
                       : *at == '['               ? "; only a field or a temporary takes offsets"
                       : code > '~'               ? "; write names and operators in ASCII"
                       : is_name_character(*at) || *at == '(' ? "; a product needs its *"
                                                              : "";
    return fail_at(parser, at, "%s should be here, not \"%.*s\"%s", wanted, (int)length, at, cure);
}

static void skip_spaces(Parser *parser) {
    while (isspace((unsigned char)*parser->at)) parser->at++;
}

static bool take(Parser *parser, const char *symbol) {
    skip_spaces(parser);
    if (!text_starts_with(parser->at, symbol)) return false;
    parser->at += strlen(symbol);
    return true;
}

const Expression *new_expression(Arena *arena, Expression expression) {
    const Op op = expression.op;
    expression.varies_along_x = op == OP_READ || (op >= OP_NOISE && op <= OP_LAPLACIAN) ||
                                ((op == OP_COORDINATE || op == OP_INDEX) && expression.axis == AXIS_X);
    for (int k = 0; k < 3 && expression.operands[k]; k++)
        expression.varies_along_x |= expression.operands[k]->varies_along_x;
    Expression *copy = ARENA_NEW(arena, Expression, 1);
    if (copy) *copy = expression;
    return copy;
}

static const Expression *make(Parser *parser, Expression expression) {
    if (++parser->operations > MAX_OPERATIONS)
        return fail_at(parser, parser->at, "a formula may have %d numbers, names and operations; split it",
                       MAX_OPERATIONS);
    const Expression *made = new_expression(parser->scope.arena, expression);
    return arena_ok(parser->scope.arena, parser->error) ? made : NULL;
}

static const Expression *parse_number(Parser *parser) {
    const char *start = parser->at, *end = start + strspn(start, "0123456789.");
    if (*end && strchr("eEdD", *end)) {
        const char *digits = end + 1 + (end[1] == '+' || end[1] == '-');
        if (isdigit((unsigned char)*digits)) end = digits + strspn(digits, "0123456789");
    }
    char text[LONGEST_NUMBER];
    double value = 0;
    snprintf(text, sizeof text, "%.*s", (int)min_int64(end - start, LONGEST_NUMBER), start);
    if (end - start >= LONGEST_NUMBER || !parse_real(text, &value))
        return fail_at(parser, start, "%.30s is not a number that a double can hold", text);
    parser->at = end;
    return make(parser, (Expression){.op = OP_NUMBER, .value = value});
}

static bool parse_name(Parser *parser, Label *name) {
    const char *start = parser->at;
    while (is_name_character(*parser->at)) parser->at++;
    if (parser->at - start > LONGEST_NAME) return fail_at(parser, start, "a name may have %d characters", LONGEST_NAME);
    snprintf(name->text, sizeof name->text, "%.*s", (int)(parser->at - start), start);
    return true;
}

static bool parse_whole_number(Parser *parser, const char *what, int *value) {
    const int sign = take(parser, "-") ? -1 : 1;
    if (sign > 0) take(parser, "+");
    skip_spaces(parser);
    const size_t digits = strspn(parser->at, "0123456789");
    if (digits == 0 || parser->at[digits] == '.')
        return fail_at(parser, parser->at, "%s must be written as a whole number", what);
    *value = sign * (int)min_int64(strtol(parser->at, NULL, 10), INT_MAX);
    parser->at += digits;
    return true;
}

static const Expression *parse_read(Parser *parser, int variable, const char *start) {
    static const char *const forms[] = {"[x]", "[x, y]", "[x, y, z]"};
    const int dimensions = parser->scope.equations->dimensions;
    Expression read = {.op = OP_READ, .id = variable};
    parser->scope.program->variables[variable].is_used = true;
    if (!take(parser, "[")) return make(parser, read);
    if (parser->scope.usage != IN_STATEMENT) return fail_at(parser, start, "a starting value cannot use offsets");
    int count = 0;
    do {
        int offset = 0;
        if (!parse_whole_number(parser, "an offset from the cell, as in u[-1],", &offset)) return NULL;
        if (abs(offset) > MAX_REACH) return fail_at(parser, start, "an offset may be %d cells at most", MAX_REACH);
        if (count < AXIS_COUNT) read.offset[count] = offset;
        count++;
    } while (count <= AXIS_COUNT && take(parser, ","));
    if (count != dimensions)
        return fail_at(parser, start, "the grid is %d-D, so write the offsets as %s", dimensions,
                       forms[dimensions - 1]);
    return take(parser, "]") ? make(parser, read) : fail_to_find(parser, "]");
}

static const Expression *parse_operations(Parser *parser, int least_precedence);

static bool has_axis(const Parser *parser, int axis, const char *name, const char *start) {
    const int dimensions = parser->scope.equations->dimensions;
    return axis < dimensions || fail_at(parser, start, "the grid is %d-D, so it has no %s", dimensions, name);
}

// An argument that is more than a name becomes a temporary.
static const Expression *parse_difference(Parser *parser, const Function *function, const char *start) {
    if (parser->scope.usage != IN_STATEMENT)
        return fail_at(parser, start, "%s can be used only in statements and series", function->name);
    const Expression *argument =
        has_axis(parser, function->axis, function->name, start) ? parse_operations(parser, 0) : NULL;
    if (!argument) return NULL;
    Expression difference = {
        .op = function->op, .id = argument->id, .axis = function->axis, .order = parser->scope.equations->order};
    if (take(parser, ",") && !parse_whole_number(parser, "the order", &difference.order)) return NULL;
    if (difference.order < 2 || difference.order > 8 || difference.order % 2)
        return fail_at(parser, start, "the order must be 2, 4, 6 or 8");
    if (!take(parser, ")")) return fail_to_find(parser, "an operator or )");
    if (argument->op != OP_READ || argument->offset[0] || argument->offset[1] || argument->offset[2]) {
        Error cause;
        difference.id =
            add_variable(parser->scope, (Variable){.field = -1, .definition = argument, .is_used = true}, &cause);
        if (difference.id < 0) return fail_at(parser, start, "%s", cause.message);
    }
    return make(parser, difference);
}

// Of two that are equally near, one of the same length is the likelier: mu is nu mistyped, and not u.
static size_t remoteness(const char *name, const char *candidate) {
    return 2 * (size_t)edit_distance(name, candidate) + (strlen(name) != strlen(candidate));
}

static void keep_nearer(const char *name, const char *candidate, const char **nearest) {
    if (candidate && remoteness(name, candidate) < (*nearest ? remoteness(name, *nearest) : 6)) *nearest = candidate;
}

// For functions that have other names elsewhere. NULL if this is none of them.
static const char *own_spelling(const char *name) {
    static const char *const spellings[][2] = {
        {"ln", "log"},      {"log10", "log(a)/log(10)"}, {"log2", "log(a)/log(2)"}, {"sech", "1/cosh(a)"},
        {"arcsin", "asin"}, {"arccos", "acos"},          {"arctan", "atan"},        {"arctan2", "atan2"},
        {"minimum", "min"}, {"maximum", "max"},          {"if", "where"},           {"erfc", "1 - erf(a)"}};
    for (int k = 0; k < COUNT_OF(spellings); k++) {
        if (strcmp(name, spellings[k][0]) == 0) return spellings[k][1];
    }
    return NULL;
}

static const Expression *parse_call(Parser *parser, const char *name, const char *start) {
    const Function *function = functions;
    const char *nearest = NULL;
    for (; function < functions + COUNT_OF(functions) && strcmp(function->name, name) != 0; function++)
        keep_nearer(name, function->name, &nearest);
    if (function == functions + COUNT_OF(functions)) {
        const Equations *equations = parser->scope.equations;
        if (find_field(equations, name) >= 0 || find_constant(equations, name) >= 0)
            return fail_at(parser, start, "%s is no function; a product needs its *, and offsets go in [ ]", name);
        if (own_spelling(name))
            return fail_at(parser, start, "there is no function %s; write %s", name, own_spelling(name));
        return fail_at(parser, start, "there is no function %s%s%s", name, nearest ? "; the nearest is " : "",
                       nearest ? nearest : "");
    }
    if (function->op >= OP_SLOPE && function->op <= OP_LAPLACIAN) return parse_difference(parser, function, start);
    if (function->op == OP_NOISE && parser->scope.usage != IN_START)
        return fail_at(parser, start, "noise can be used only in a field's starting value");
    Expression call = {.op = function->op, .id = function->op == OP_NOISE ? parser->noises++ : 0};
    int count = 0;
    for (; count < function->arguments && count < COUNT_OF(call.operands) && (count == 0 || take(parser, ","));
         count++) {
        call.operands[count] = parse_operations(parser, 0);
        if (!call.operands[count]) return NULL;
    }
    if (count == function->arguments && take(parser, ")")) return make(parser, call);
    if (count > 0 && *parser->at != ')' && *parser->at != ',') return fail_to_find(parser, "an operator, a comma or )");
    return fail_at(parser, start, "%s takes %d argument%s", name, function->arguments,
                   function->arguments == 1 ? "" : "s");
}

static const Expression *fail_unknown(const Parser *parser, const char *name, const char *start) {
    const Scope *scope = &parser->scope;
    const char *nearest = NULL;
    for (int k = 0; k < scope->program->count; k++) keep_nearer(name, scope->program->variables[k].name, &nearest);
    for (int k = BUILT_IN_CONSTANTS; k < scope->equations->constant_count; k++)
        keep_nearer(name, scope->equations->constants[k].name, &nearest);
    return fail_at(parser, start, "%s is no field, constant or earlier temporary%s%s", name,
                   nearest ? "; the nearest is " : "", nearest ? nearest : "");
}

// The axis of a name such as "iy", which is `prefix` and then a letter; otherwise -1.
static int axis_in_name(const char *name, const char *prefix) {
    const char *letter = text_starts_with(name, prefix) ? name + strlen(prefix) : "";
    return *letter >= 'x' && *letter <= 'z' && !letter[1] ? *letter - 'x' : -1;
}

static const Expression *parse_named_value(Parser *parser, const char *name, const char *start) {
    const Scope *scope = &parser->scope;
    int variable = scope->program->count - 1;
    while (variable >= 0 &&
           (!scope->program->variables[variable].name || strcmp(scope->program->variables[variable].name, name) != 0))
        variable--;
    if (variable >= 0 && (scope->usage == IN_START || scope->usage == IN_STATEMENT))
        return parse_read(parser, variable, start);
    if (variable >= 0)
        return fail_at(parser, start, "%s cannot use the field %s", scope->usage == IN_SIDE ? "a side" : "a constant",
                       name);
    const int constant = find_constant(scope->equations, name);
    if (constant >= 0) {
        const bool is_of_axis = constant >= CONSTANT_DX && constant < CONSTANT_PI;
        if (is_of_axis && !has_axis(parser, (constant - CONSTANT_DX) % AXIS_COUNT, name, start)) return NULL;
        scope->equations->constants[constant].is_used = true;
        return make(parser, (Expression){.op = OP_CONSTANT, .id = constant});
    }
    const int coordinate = axis_in_name(name, ""), axis = coordinate >= 0 ? coordinate : axis_in_name(name, "i");
    if (axis < 0 && strcmp(name, "t") != 0) return fail_unknown(parser, name, start);
    if (scope->usage == IN_CONSTANT)
        return fail_at(parser, start, "a constant cannot depend on %s; make it a field or a temporary", name);
    if (axis < 0) return make(parser, (Expression){.op = OP_TIME});
    if (!has_axis(parser, axis, name, start)) return NULL;
    return make(parser, (Expression){.op = coordinate >= 0 ? OP_COORDINATE : OP_INDEX, .axis = axis});
}

static const Expression *parse_primary(Parser *parser) {
    if (take(parser, "(")) {
        const Expression *inner = parse_operations(parser, 0);
        return !inner || take(parser, ")") ? inner : fail_to_find(parser, "an operator or )");
    }
    const char *start = parser->at;
    if (isdigit((unsigned char)*start) || *start == '.') return parse_number(parser);
    if (!starts_name(*start)) return fail_to_find(parser, "a number, a name or (");
    Label name;
    if (!parse_name(parser, &name)) return NULL;
    return take(parser, "(") ? parse_call(parser, name.text, start) : parse_named_value(parser, name.text, start);
}

static const Expression *parse_signed(Parser *parser);

static const Expression *parse_power(Parser *parser) {
    const Expression *base = parse_primary(parser);
    if (!base || !(take(parser, "^") || take(parser, "**"))) return base;
    const Expression *exponent = parse_signed(parser);
    return exponent ? make(parser, (Expression){.op = OP_POW, .operands = {base, exponent}}) : NULL;
}

// Every recursion passes through here.
static const Expression *parse_signed(Parser *parser) {
    if (parser->nesting == MAX_NESTING)
        return fail_at(parser, parser->at, "a formula may be nested %d deep; give a part of it a name", MAX_NESTING);
    parser->nesting++;
    const Op sign = take(parser, "-") ? OP_NEGATE : take(parser, "!") ? OP_NOT : take(parser, "+") ? OP_ADD : OP_NUMBER;
    const Expression *operand = sign == OP_NUMBER ? parse_power(parser) : parse_signed(parser);
    parser->nesting--;
    if (!operand || sign == OP_NUMBER || sign == OP_ADD) return operand;
    return make(parser, (Expression){.op = sign, .operands = {operand}});
}

static const Expression *parse_operations(Parser *parser, int least_precedence) {
    const Expression *left = parse_signed(parser);
    for (bool has_compared = false; left;) {
        skip_spaces(parser);
        const Operator *found = operators, *end = operators + COUNT_OF(operators);
        while (found < end && !text_starts_with(parser->at, found->symbol)) found++;
        if (found == end || found->precedence < least_precedence) break;
        if (has_compared && found->precedence == COMPARISON)
            return fail_at(parser, parser->at, "comparisons cannot be chained; write a < x && x < b");
        has_compared = found->precedence == COMPARISON;
        parser->at += strlen(found->symbol);
        const Expression *right = parse_operations(parser, found->precedence + 1);
        if (!right) return NULL;
        left = make(parser, (Expression){.op = found->op,
                                         .operands = {found->swaps ? right : left, found->swaps ? left : right}});
    }
    return left;
}

static const Expression *parse_to_end(Parser *parser) {
    const Expression *formula = parse_operations(parser, 0);
    if (!formula) return NULL;
    const bool has_ended = take(parser, ";");
    skip_spaces(parser);
    if (*parser->at && has_ended) return fail_at(parser, parser->at, "each statement must be a string of its own");
    return *parser->at ? fail_to_find(parser, "an operator") : formula;
}

const Expression *parse_formula(Scope scope, const char *text, Error *error) {
    Parser parser = {.scope = scope, .text = text, .at = text, .error = error};
    return parse_to_end(&parser);
}

const Expression *parse_assignment(Scope scope, const char *text, const char **name, Error *error) {
    Parser parser = {.scope = scope, .text = text, .at = text, .error = error};
    Label target = {""};
    skip_spaces(&parser);
    if (!starts_name(*parser.at)) return fail_to_find(&parser, "a name");
    if (!parse_name(&parser, &target)) return NULL;
    if (!take(&parser, "=") || *parser.at == '=') {
        const char *over_dt = strstr(parser.at, "dt");
        if (*parser.at == '\'' || strcmp(target.text, "ddt") == 0 ||
            (target.text[0] == 'd' && over_dt && over_dt < parser.at + strcspn(parser.at, "="))) {
            const char *field = *parser.at == '\'' ? target.text : target.text + 1;
            return fail_at(&parser, parser.at, "write a time derivative as %s = ..., in \"rates\"",
                           find_field(scope.equations, field) >= 0 ? field : "FIELD");
        }
        size_t length = 0;
        return find_lookalike(parser.at, &length) ? fail_to_find(&parser, "=")
                                                  : fail_at(&parser, parser.at, "write it as %s = ...", target.text);
    }
    *name = arena_format(scope.arena, "%s", target.text);
    return parse_to_end(&parser);
}

bool check_name(const char *name, Error *error) {
    const char *end = name;
    while (is_name_character(*end)) end++;
    if (*end || !starts_name(*name) || end - name > LONGEST_NAME)
        return FAIL(error, "a name must be up to %d letters, digits and underscores, and not start with a digit",
                    LONGEST_NAME);
    if (axis_in_name(name, "") >= 0 || axis_in_name(name, "d") >= 0 || strcmp(name, "t") == 0 ||
        strcmp(name, "dt") == 0)
        return FAIL(error, "%s is built in; choose another name", name);
    return true;
}
