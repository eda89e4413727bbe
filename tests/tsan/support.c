/* Shows ThreadSanitizer the synchronisation that it cannot see in libraries. Linked into every
 * program of the tsan preset. */
#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <sanitizer/tsan_interface.h>
#include <threads.h>

/* Concurrency Kit orders plain loads and stores by fences. What its users hand over is ordered by
 * atomics too, and so is still checked. librdkafka frees by reference counts that are not seen. */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void) {
    return "race:ck_ring_\nrace:ck_ec\ncalled_from_lib:librdkafka.so.1\n";
}

/* A GMutex is a bare futex. The linker's --wrap leads our calls here. */
void __real_g_mutex_lock(GMutex *mutex), __wrap_g_mutex_lock(GMutex *mutex);
void __real_g_mutex_unlock(GMutex *mutex), __wrap_g_mutex_unlock(GMutex *mutex);

void __wrap_g_mutex_lock(GMutex *mutex) {
    __real_g_mutex_lock(mutex);
    __tsan_acquire(mutex);
}

void __wrap_g_mutex_unlock(GMutex *mutex) {
    __tsan_release(mutex);
    __real_g_mutex_unlock(mutex);
}

/* GLib's atomic reference counts: whoever drops the last comes after all the others. */
void __real_g_atomic_rc_box_release_full(void *box, GDestroyNotify clear);
void __wrap_g_atomic_rc_box_release_full(void *box, GDestroyNotify clear);
static _Thread_local GDestroyNotify pending_clear;

static void clear_last(void *box) {
    __tsan_acquire(box);
    if (pending_clear != NULL) pending_clear(box);
}

void __wrap_g_atomic_rc_box_release_full(void *box, GDestroyNotify clear) {
    __tsan_release(box);
    pending_clear = clear;
    __real_g_atomic_rc_box_release_full(box, clear_last);
}

/* librdkafka uses C11 threads, which glibc starts and locks without the pthread functions that the
 * sanitizer watches. These definitions take their place. */
static int c11_status(int error) {
    return error == 0           ? thrd_success
           : error == ETIMEDOUT ? thrd_timedout
           : error == EBUSY     ? thrd_busy
                                : thrd_error;
}

typedef struct start {
    thrd_start_t run;
    void *argument;
} start;

static void *run_thread(void *state) {
    const start given = *(start *)state;
    g_free(state);
    return GINT_TO_POINTER(given.run(given.argument));
}

int thrd_create(thrd_t *thread, thrd_start_t run, void *argument) {
    const start given = {run, argument};
    return c11_status(pthread_create(thread, NULL, run_thread, g_memdup2(&given, sizeof given)));
}

int thrd_join(thrd_t thread, int *result) {
    void *returned = NULL;
    const int error = pthread_join(thread, &returned);
    if (result != NULL) *result = GPOINTER_TO_INT(returned);
    return c11_status(error);
}

int thrd_detach(thrd_t thread) { return c11_status(pthread_detach(thread)); }

int mtx_init(mtx_t *mutex, int type) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (type & mtx_recursive) pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    return c11_status(pthread_mutex_init((pthread_mutex_t *)mutex, &attributes));
}

int mtx_lock(mtx_t *mutex) { return c11_status(pthread_mutex_lock((pthread_mutex_t *)mutex)); }
int mtx_unlock(mtx_t *mutex) { return c11_status(pthread_mutex_unlock((pthread_mutex_t *)mutex)); }
void mtx_destroy(mtx_t *mutex) { pthread_mutex_destroy((pthread_mutex_t *)mutex); }

int cnd_wait(cnd_t *condition, mtx_t *mutex) {
    return c11_status(pthread_cond_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex));
}

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline) {
    return c11_status(
        pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, deadline));
}

void call_once(once_flag *flag, void (*run)(void)) { pthread_once((pthread_once_t *)flag, run); }

/* GLib finds this once, under a lock of its own that the sanitizer cannot see. */
__attribute__((constructor)) static void find_tmp_dir(void) { g_get_tmp_dir(); }
