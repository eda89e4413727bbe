#include "operators/window/stretch.h"

/* Beyond every window of every time that is read, and short of overflow. */
#define EARLIEST_NS (-50000 * TP_DAY)
#define LATEST_NS (95000 * TP_DAY)
/* A tick this soon after a session's end still joins its last window. */
#define GRACE_NS TP_MINUTE

static tp_zone_span span_at(const tp_grid_rules *rules, int64_t time_ns) {
    const tp_zone_span span = tp_calendar_span(rules->calendar, time_ns);
    return (tp_zone_span){MAX(span.from_ns, EARLIEST_NS), MIN(span.until_ns, LATEST_NS),
                          span.offset_ns};
}

/* The last instant up to `time_ns` at which a clock with this offset reads a multiple of the step.
 */
static int64_t round_down(const tp_grid_rules *rules, int64_t offset_ns, int64_t time_ns) {
    return tp_floor_divide(time_ns + offset_ns, rules->step_ns) * rules->step_ns - offset_ns;
}

static int64_t round_up(const tp_grid_rules *rules, int64_t offset_ns, int64_t time_ns) {
    return round_down(rules, offset_ns, time_ns + rules->step_ns - 1);
}

/* The edges within one span of the zone. */
typedef struct span_edges {
    tp_zone_span span;
    bool at_jump; /* The clock skipped a multiple, so the jump stands in for it. */
    int64_t first_ns, last_ns;
} span_edges;

static span_edges edges_at(const tp_grid_rules *rules, int64_t time_ns) {
    const tp_zone_span span = span_at(rules, time_ns);
    const int64_t old_offset_ns = span_at(rules, span.from_ns - 1).offset_ns;
    const int64_t jump_ns = span.offset_ns - old_offset_ns;
    /* A midnight that comes twice starts one day. */
    const int64_t repeated_ns = tp_grid_is_daily(rules) && jump_ns < 0 ? -jump_ns : 0;
    return (span_edges){.span = span,
                        .at_jump =
                            round_up(rules, old_offset_ns, span.from_ns) < span.from_ns + jump_ns,
                        .first_ns = round_up(rules, span.offset_ns, span.from_ns + repeated_ns),
                        .last_ns = round_down(rules, span.offset_ns, span.until_ns - 1)};
}

static int64_t edge_before(const tp_grid_rules *rules, int64_t time_ns) {
    for (;;) {
        const span_edges edges = edges_at(rules, time_ns);
        if (time_ns >= edges.first_ns) return round_down(rules, edges.span.offset_ns, time_ns);
        if (edges.at_jump) return edges.span.from_ns;
        time_ns = edges.span.from_ns - 1;
    }
}

static int64_t edge_after(const tp_grid_rules *rules, int64_t time_ns) {
    for (span_edges edges = edges_at(rules, time_ns);;
         edges = edges_at(rules, edges.span.until_ns)) {
        if (edges.at_jump && edges.span.from_ns > time_ns) return edges.span.from_ns;
        const int64_t edge_ns =
            MAX(edges.first_ns, round_up(rules, edges.span.offset_ns, time_ns + 1));
        if (edge_ns <= edges.last_ns) return edge_ns;
    }
}

static tp_stretch clock_stretch(const tp_grid_rules *rules, int64_t time_ns) {
    const int64_t shift_ns = rules->closed_right;
    time_ns -= shift_ns;
    const span_edges edges = edges_at(rules, time_ns);
    tp_stretch stretch = {.from_ns = edges.first_ns,
                          .until_ns = edges.last_ns,
                          .step_ns = rules->step_ns,
                          .trading_day = TP_NO_DAY};
    if (time_ns < edges.first_ns || time_ns >= edges.last_ns) {
        stretch.from_ns = edge_before(rules, time_ns);
        stretch.until_ns = edge_after(rules, time_ns);
        stretch.step_ns = stretch.until_ns - stretch.from_ns;
    }
    stretch.ticks_from_ns = stretch.from_ns + shift_ns;
    stretch.ticks_until_ns = stretch.over_ns = stretch.until_ns + shift_ns;
    stretch.next_ns = stretch.until_ns;
    return stretch;
}

/* With --closed right, a tick on the very start of a session stays in it, unless the session before
 * ends just then. */
static int64_t ticks_from(const tp_grid_rules *rules, tp_session session) {
    return session.start_ns +
           (rules->closed_right &&
            tp_calendar_session_before(rules->calendar, session.start_ns - 1).end_ns ==
                session.start_ns);
}

static tp_session following(const tp_calendar *calendar, tp_session session) {
    return tp_calendar_session_after(calendar, session.start_ns);
}

static tp_session preceding(const tp_calendar *calendar, tp_session session) {
    return tp_calendar_session_before(calendar, session.start_ns - 1);
}

static int64_t ticks_until(const tp_grid_rules *rules, tp_session session) {
    const int64_t next_ns = ticks_from(rules, following(rules->calendar, session));
    return MIN(session.end_ns + GRACE_NS, next_ns);
}

/* The first or last session of a trading day. A weekend's sessions may lie in between. */
static tp_session outermost(const tp_calendar *calendar, tp_session session,
                            tp_session (*neighbour)(const tp_calendar *, tp_session)) {
    for (tp_session other = neighbour(calendar, session);; other = neighbour(calendar, other)) {
        if (other.trading_day == session.trading_day)
            session = other;
        else if (tp_calendar_trades_on(calendar, other.trading_day))
            return session;
    }
}

static tp_stretch session_stretch(const tp_grid_rules *rules, int64_t time_ns) {
    const tp_calendar *calendar = rules->calendar;
    tp_session session = tp_calendar_session_before(calendar, time_ns);
    if (time_ns < ticks_from(rules, session)) session = preceding(calendar, session);
    const int64_t until_ns = ticks_until(rules, session);
    if (time_ns >= until_ns)
        return (tp_stretch){.ticks_from_ns = until_ns,
                            .ticks_until_ns = ticks_from(rules, following(calendar, session))};
    const bool daily = tp_grid_is_daily(rules);
    const tp_session last = daily ? outermost(calendar, session, following) : session;
    const tp_session first =
        daily && !rules->days_by_date ? outermost(calendar, session, preceding) : last;
    return (tp_stretch){.ticks_from_ns = ticks_from(rules, session),
                        .ticks_until_ns = until_ns,
                        .from_ns = first.start_ns,
                        .until_ns = last.end_ns,
                        .step_ns = daily ? last.end_ns - first.start_ns : rules->step_ns,
                        .over_ns = ticks_until(rules, last),
                        .next_ns = following(calendar, last).start_ns,
                        .trading_day = session.trading_day};
}

tp_stretch tp_stretch_find(const tp_grid_rules *rules, int64_t time_ns) {
    tp_stretch stretch =
        (tp_calendar_has_sessions(rules->calendar) ? session_stretch : clock_stretch)(rules,
                                                                                      time_ns);
    if (stretch.step_ns != 0) stretch.step_inverse = UINT64_MAX / (uint64_t)stretch.step_ns;
    return stretch;
}
