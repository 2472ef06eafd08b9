/* Preloaded by clock.py. It adds to the wall clock the seconds that the file CLOCK_SHIFT holds at
 * that moment, and leaves the monotonic clock alone. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static int (*real_clock_gettime)(clockid_t, struct timespec *);
static const volatile int64_t *shift_s;

__attribute__((constructor)) static void prepare(void)
{
    const char *path = getenv("CLOCK_SHIFT");
    int file = path ? open(path, O_RDONLY) : -1;
    shift_s = mmap(NULL, sizeof *shift_s, PROT_READ, MAP_SHARED, file, 0);
    if (shift_s == MAP_FAILED) {
        abort();
    }
    close(file);
    *(void **)&real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    /* Another library's constructor may run before ours. */
    if (!real_clock_gettime) {
        prepare();
    }
    int result = real_clock_gettime(clock_id, tp);
    if (clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE) {
        tp->tv_sec += *shift_s;
    }
    return result;
}

int gettimeofday(struct timeval *restrict tv, void *restrict tz)
{
    (void)tz;
    struct timespec exact;
    clock_gettime(CLOCK_REALTIME, &exact);
    *tv = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return 0;
}

time_t time(time_t *timer)
{
    struct timespec exact;
    clock_gettime(CLOCK_REALTIME, &exact);
    if (timer) {
        *timer = exact.tv_sec;
    }
    return exact.tv_sec;
}
