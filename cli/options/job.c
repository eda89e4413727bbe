#include "cli/options/job.h"

#include <cJSON.h>
#include <math.h>
#include <stdio.h>

enum { MOST_FILE_BYTES = 1 << 20, MOST_OPERATORS = 64 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

char *tp_settings_file_read(const char *path, size_t *size, tp_error *err) {
    FILE *file = fopen(path, "rbe");
    g_autofree char *text = g_malloc(MOST_FILE_BYTES + 1);
    *size = file != NULL ? fread(text, 1, MOST_FILE_BYTES + 1, file) : 0;
    bool ok = (file != NULL && !ferror(file)) || tp_fail_errno(err, "cannot read %s", path);
    if (ok && *size > MOST_FILE_BYTES) ok = tp_fail(err, "%s is over the limit of 1 MiB", path);
    if (file != NULL) fclose(file);
    if (ok) return g_steal_pointer(&text);
    err->fault = TP_WRONG_CALL;
    return NULL;
}

/* Gives the place and not the text, which may be a secret. */
static void refuse_at(tp_text text, const char *at, const char *why, tp_error *err) {
    size_t line = 1, column = 1;
    for (const char *c = text.data; c < at; c++) {
        line += *c == '\n';
        column = *c == '\n' ? 1 : column + 1;
    }
    tp_refuse(err, "line %zu, column %zu: %s", line, column, why);
}

/* cJSON would silently end a string at a NUL, or at a \u that has no four digits. */
static const char *find_string_cutter(tp_text text) {
    const char *end = text.data + text.size;
    for (const char *c = text.data; c < end; c++) {
        if (*c == '\0') return c;
        if (*c != '\\' || ++c == end || *c != 'u') continue;
        if (end - c < 5 || memcmp(c, "u0000", 5) == 0) return c - 1;
        for (int i = 1; i <= 4; i++)
            if (!g_ascii_isxdigit(c[i])) return c - 1;
    }
    return NULL;
}

/* cJSON would read the stock 000001 as the number 1. */
static const char *find_zero_led_number(tp_text text) {
    bool in_string = false;
    for (const char *c = text.data, *end = c + text.size; c + 1 < end; c++) {
        in_string ^= *c == '"';
        if (*c == '\\')
            c++;
        else if (!in_string && *c == '0' && g_ascii_isdigit(c[1]) && c > text.data &&
                 strchr(":,[ \t\r\n", c[-1]) != NULL)
            return c;
    }
    return NULL;
}

static cJSON *parse_json(tp_text text, tp_error *err) {
    const char *at = find_string_cutter(text);
    if (at != NULL) {
        refuse_at(text, at, "a NUL character or a broken \\u escape", err);
        return NULL;
    }
    if ((at = find_zero_led_number(text)) != NULL) {
        refuse_at(text, at, "a number would lose its leading zero; write it in quotes", err);
        return NULL;
    }
    at = text.data;
    g_autoptr(cJSON) json = cJSON_ParseWithLengthOpts(text.data, text.size, &at, false);
    while (json != NULL && at < text.data + text.size && g_ascii_isspace(*at)) at++;
    if (json != NULL && at == text.data + text.size) return g_steal_pointer(&json);
    refuse_at(text, at, "not valid JSON", err);
    return NULL;
}

/* Free with g_free. Numbers have passed through a double, which keeps 15 digits. */
static char *scalar_text(const cJSON *value, tp_error *err) {
    if (cJSON_IsString(value)) return g_strdup(value->valuestring);
    if (cJSON_IsNumber(value) && fabs(value->valuedouble) < 1e15)
        return g_strdup_printf("%.15g", value->valuedouble);
    tp_refuse(err, cJSON_IsNumber(value) ? "write a number this long in quotes, to keep it exact"
                                         : "the value must be a string or a number");
    return NULL;
}

static bool add_value(GArray *givens, const tp_option *option, const cJSON *value, tp_error *err) {
    if (option->argument == NULL) {
        if (!cJSON_IsBool(value)) return tp_refuse(err, "the value must be true or false");
        tp_givens_add(givens, option, cJSON_IsTrue(value) ? "true" : "false");
        return true;
    }
    const bool pairs = option->type == TP_VALUE_PAIRS && cJSON_IsObject(value);
    if (!pairs && !(tp_option_takes_many(option) && cJSON_IsArray(value))) {
        g_autofree char *text = scalar_text(value, err);
        if (text != NULL) tp_givens_add(givens, option, text);
        return text != NULL;
    }
    GPtrArray *texts = tp_givens_texts(givens, option);
    for (const cJSON *item = value->child; item != NULL; item = item->next) {
        g_autofree char *text = pairs && cJSON_IsBool(item)
                                    ? g_strdup(cJSON_IsTrue(item) ? "true" : "false")
                                    : scalar_text(item, err);
        if (text == NULL) return false;
        g_ptr_array_add(texts, pairs ? g_strconcat(item->string, "=", text, NULL) : g_strdup(text));
    }
    return true;
}

static bool store_key(const cJSON *value, tp_request *request, size_t first, size_t count,
                      tp_error *err) {
    const tp_option *option = tp_option_find(tp_text_of(value->string), "", err);
    if (option == NULL) return false;
    g_autoptr(GArray) givens = tp_givens_create();
    if (!option->per_task && count < request->task_count)
        tp_refuse(err, "all operators share this, so it belongs at the top of the job");
    else if (add_value(givens, option, value, err) &&
             tp_given_store_in_tasks((tp_given *)givens->data, request, first, count, err))
        return true;
    return tp_error_prefix(err, "\"%s\": ", value->string);
}

/* Stores an object's keys, but for those in `own`, in `count` tasks from `first`. */
static bool store_keys(const cJSON *object, const char *const *own, tp_request *request,
                       size_t first, size_t count, tp_error *err) {
    for (const cJSON *value = object->child; value != NULL; value = value->next) {
        if (cJSON_GetObjectItemCaseSensitive(object, value->string) != value)
            return tp_refuse(err, "the key %s is there twice",
                             tp_quote(tp_text_of(value->string)).text);
        if (!g_strv_contains(own, value->string) && !store_key(value, request, first, count, err))
            return false;
    }
    return true;
}

static bool store_inputs(const cJSON *inputs, tp_request *request, tp_error *err) {
    if (inputs == NULL) return true;
    const bool listed = cJSON_IsArray(inputs);
    const size_t count = listed ? (size_t)cJSON_GetArraySize(inputs) : 1;
    request->inputs = tp_request_keep(request, g_new0(char *, count + 1));
    const cJSON *input = listed ? inputs->child : inputs;
    size_t done = 0;
    for (; done < count && cJSON_IsString(input); done++, input = input->next)
        request->inputs[done] = tp_request_keep(request, g_strdup(input->valuestring));
    return (count > 0 && done == count) ||
           tp_refuse(err, "\"inputs\" must list files, folders or topics, as strings");
}

/* Names a mistyped key in an object that lacks `wanted`, or else says what is missing. */
static bool refuse_lack(const cJSON *object, const char *wanted, const char *shape, tp_error *err) {
    for (const cJSON *value = cJSON_IsObject(object) ? object->child : NULL; value != NULL;
         value = value->next) {
        const tp_text key = tp_text_of(value->string), name = tp_text_of(wanted);
        if (!tp_text_equal(key, name) && tp_nearest_name(&name, 1, key) == 0)
            return tp_refuse(err, "unknown key %s; did you mean %s?", tp_quote(key).text, wanted);
    }
    return tp_refuse(err, "\"%s\" is needed, as in %s", wanted, shape);
}

static bool start_task(const cJSON *entry, tp_request *request, size_t task, tp_error *err) {
    const cJSON *name = cJSON_GetObjectItemCaseSensitive(entry, "operator");
    if (!cJSON_IsString(name))
        return refuse_lack(entry, "operator", "{\"operator\": \"avg\"}", err);
    const tp_command *command = tp_command_find(name->valuestring, TP_OPERATORS, "operator", err);
    if (command != NULL) tp_request_init_task(request, task, command);
    return command != NULL;
}

bool tp_job_parse(tp_text text, const tp_command *command, tp_request *request, tp_error *err) {
    static const char *const job_keys[] = {"inputs", "operators", NULL};
    static const char *const operator_keys[] = {"operator", NULL};
    g_autoptr(cJSON) job = parse_json(text, err);
    if (job == NULL) return false;
    const cJSON *operators = cJSON_GetObjectItemCaseSensitive(job, "operators");
    const size_t count = cJSON_IsArray(operators) ? (size_t)cJSON_GetArraySize(operators) : 0;
    if (count == 0)
        return refuse_lack(job, "operators", "{\"operators\": [{\"operator\": \"avg\"}]}", err);
    if (count > MOST_OPERATORS)
        return tp_refuse(err, "\"operators\" is over the limit of %d", MOST_OPERATORS);

    tp_request_init(request, command, count);
    for (size_t i = 0; i < count; i++)
        if (!start_task(cJSON_GetArrayItem(operators, (int)i), request, i, err))
            return tp_error_prefix(err, "operators[%zu]: ", i);
    if (!store_keys(job, job_keys, request, 0, count, err)) return false;
    for (size_t i = 0; i < count; i++)
        if (!store_keys(cJSON_GetArrayItem(operators, (int)i), operator_keys, request, i, 1, err))
            return tp_error_prefix(err, "operators[%zu]: ", i);
    return store_inputs(cJSON_GetObjectItemCaseSensitive(job, "inputs"), request, err);
}

bool tp_job_load(const char *path, const tp_command *command, tp_request *request, tp_error *err) {
    size_t size;
    g_autofree char *text = tp_settings_file_read(path, &size, err);
    if (text == NULL) return false;
    if (!tp_job_parse((tp_text){text, size}, command, request, err))
        return tp_error_prefix(err, "%s: ", path);
    request->job_file = path;
    return true;
}
