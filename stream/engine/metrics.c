#include "stream/engine/metrics.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "stream/engine/metrics_text.h"

enum { MOST_REQUEST_BYTES = 8192, CLIENT_TIMEOUT_SECONDS = 10 };

struct tp_metrics {
    struct event_base *base;
    struct evhttp *http;
    struct event *closing;
    int closing_fd;
    pthread_t thread;
    bool serving;
    pthread_mutex_t lock;
    GString *text; /* Under `lock`. */
};

static void report(void *state, const tp_report *latest) {
    tp_metrics *metrics = state;
    pthread_mutex_lock(&metrics->lock);
    tp_metrics_text(latest, g_string_truncate(metrics->text, 0));
    pthread_mutex_unlock(&metrics->lock);
}

tp_observer tp_metrics_observer(tp_metrics *metrics) { return (tp_observer){report, metrics}; }

static void answer(struct evhttp_request *request, void *state) {
    tp_metrics *metrics = state;
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      "text/plain; version=0.0.4; charset=utf-8");
    pthread_mutex_lock(&metrics->lock);
    evbuffer_add(evhttp_request_get_output_buffer(request), metrics->text->str, metrics->text->len);
    pthread_mutex_unlock(&metrics->lock);
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void stop_serving(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short events, void *base) {
    event_base_loopbreak(base);
}

static void *serve(void *base) {
    event_base_dispatch(base);
    return NULL;
}

static bool create_server(tp_metrics *metrics, tp_error *err) {
    metrics->closing_fd = eventfd(0, EFD_CLOEXEC);
    if (metrics->closing_fd < 0 || (metrics->base = event_base_new()) == NULL ||
        (metrics->http = evhttp_new(metrics->base)) == NULL)
        return tp_fail_errno(err, "--metrics: cannot start the server");
    metrics->closing =
        event_new(metrics->base, metrics->closing_fd, EV_READ, stop_serving, metrics->base);
    event_add(metrics->closing, NULL);
    evhttp_set_allowed_methods(metrics->http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(metrics->http, MOST_REQUEST_BYTES);
    evhttp_set_max_body_size(metrics->http, MOST_REQUEST_BYTES);
    evhttp_set_timeout(metrics->http, CLIENT_TIMEOUT_SECONDS);
    evhttp_set_cb(metrics->http, "/metrics", answer, metrics);
    evhttp_set_cb(metrics->http, "/", answer, metrics);
    return true;
}

static bool listen_on(tp_metrics *metrics, const char *address, tp_error *err) {
    const char *colon = strrchr(address, ':');
    guint64 port;
    if (!g_ascii_string_to_unsigned(colon != NULL ? colon + 1 : address, 10, 1, UINT16_MAX, &port,
                                    NULL))
        return tp_refuse(err, "--metrics takes [HOST:]PORT, with a port from 1 to 65535, not %s",
                         tp_quote(tp_text_of(address)).text);
    g_autofree char *host = colon != NULL ? g_strndup(address, (size_t)(colon - address)) : NULL;
    if (host != NULL) g_strstrip(g_strdelimit(host, "[]", ' '));
    errno = EADDRNOTAVAIL; /* A host that cannot be resolved sets none. */
    if (evhttp_bind_socket(metrics->http, host != NULL && *host != '\0' ? host : "127.0.0.1",
                           (uint16_t)port) == 0)
        return true;
    return tp_fail_errno(err, "--metrics: cannot listen on %s", tp_quote(tp_text_of(address)).text);
}

static bool start_thread(tp_metrics *metrics, tp_error *err) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(&metrics->thread, NULL, serve, metrics->base);
    metrics->serving = errno == 0 || tp_fail_errno(err, "--metrics: cannot start a thread");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return metrics->serving;
}

static void ignore_log(G_GNUC_UNUSED int severity, G_GNUC_UNUSED const char *message) {}

tp_metrics *tp_metrics_open(const char *address, tp_error *err) {
    event_set_log_callback(ignore_log);
    tp_metrics *metrics = g_new(tp_metrics, 1);
    *metrics = (tp_metrics){.lock = PTHREAD_MUTEX_INITIALIZER, .text = g_string_new(NULL)};
    if (create_server(metrics, err) && listen_on(metrics, address, err) &&
        start_thread(metrics, err))
        return metrics;
    tp_metrics_close(metrics);
    return NULL;
}

void tp_metrics_close(tp_metrics *metrics) {
    if (metrics == NULL) return;
    if (metrics->serving) {
        eventfd_write(metrics->closing_fd, 1);
        pthread_join(metrics->thread, NULL);
    }
    g_clear_pointer(&metrics->closing, event_free);
    g_clear_pointer(&metrics->http, evhttp_free);
    g_clear_pointer(&metrics->base, event_base_free);
    if (metrics->closing_fd >= 0) close(metrics->closing_fd);
    g_string_free(metrics->text, true);
    g_free(metrics);
}
