#include "compiler/tune/tune.h"

#include "base/clock.h"
#include "base/folder.h"
#include "base/leftovers.h"
#include "compiler/tune/search.h"
#include "compiler/verify/self_test.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define EXPLORING_SHARE 0.8 // of the time for trials; the rest makes sure of the best
enum { TRIALS_BETWEEN_DEFAULTS = 6, FINAL_ROUNDS = 3, FIRST_ANSWER_SECONDS = 600 };

static volatile sig_atomic_t is_interrupted;

typedef struct Tuner {
    Arena *arena;
    CompileOptions trial;
    const char *folder, *default_bundle;
    Bench bench;
    Sites defaults;
    Search *search;
    size_t timings;              // in each measurement
    double start, end;           // of the budget, by clock_seconds
    double compiling, measuring; // seconds that one of each takes
    double give_up;              // when a measurement is no longer waited for
    bool heeds_interrupt, is_on_terminal;
    Strings *notes;
    Error *error;
} Tuner;

// A second Ctrl-C ends the compiler.
static void interrupt(int signal) {
    if (is_interrupted)
        leftovers_remove_and_stop(signal);
    is_interrupted = true;
}

static bool gives_up(void *context) {
    const Tuner *t = context;
    return (is_interrupted && t->heeds_interrupt) || clock_seconds() > t->give_up;
}

#define NOTE(t, ...) LIST_PUSH((t)->arena, (t)->notes, arena_format((t)->arena, __VA_ARGS__))

static void show_progress(const Tuner *t, bool shows_lines) {
    double done = fmin((clock_seconds() - t->start) / (t->end - t->start), 1);
    char state[96];
    snprintf(state, sizeof state, "tuning: %zu variants, %.1f%% less time",
             search_variants_measured(t->search), 100 * (1 - search_estimate(t->search)));
    if (shows_lines)
        fprintf(stderr, "[%3d%%] %s\n", (int)(90 * done), state);
    else if (t->is_on_terminal)
        fprintf(stderr, "\r\033[K%s; %.0f s left, or Ctrl-C", state,
                fmax(t->end - clock_seconds(), 0));
}

static bool build(Tuner *t, Sites *sites, const char *path, Error *error) {
    double start = clock_seconds();
    CompileOptions options = t->trial;
    options.sites = sites;
    options.output = path;
    bool ok = compile_model(&options, error);
    t->compiling = fmax(0.8 * t->compiling, clock_seconds() - start);
    return ok;
}

static bool is_complete(const Measurement *measurement, const Sites *sites, size_t timings,
                        Error *error) {
    bool ok = measurement->count == timings;
    for (size_t i = 0; i < measurement->count; i++)
        ok = ok && measurement->timings[i].steps.count == sites->step_count;
    return ok || error_set(error, "the timings are not those of the trial");
}

// A variant that takes many times as long as the defaults is not worth waiting for.
static TrialEnd measure(Tuner *t, const char *path, const Sites *sites, Measurement *out,
                        Error *error) {
    TrialEnd end = bench_measure(&t->bench, sites->arena, path, 8 * t->measuring + 2, out, error);
    return end != TRIAL_MEASURED || is_complete(out, sites, t->timings, error) ? end : TRIAL_LOST;
}

// The defaults

static bool make_check(Tuner *t, const char *inputs) {
    SelfTest test = {.is_for_tuning = true};
    if (!make_self_test(t->arena, &t->trial, inputs ? inputs : "seeded", &test, t->error))
        return false;
    t->trial.self_test = test.section;
    if (test.comparisons) {
        LIST_EACH (note, &test.notes)
            NOTE(t, "in tuning, %s", *note);
        return true;
    }
    const char *why = test.obstacle ? test.obstacle : "rounding can change all its outputs";
    error_set(t->error, "cannot tune, since no candidate's output could be checked: %s", why);
    return !test.is_random
           && error_append(
               t->error,
               "\n  give usual sizes with --tune-dim NAME=N, or inputs with --self-test DIR");
}

static bool begin_search(Tuner *t, const TuneOptions *tuning, const Records *earlier) {
    if (!make_check(t, tuning->inputs) || !build(t, &t->defaults, t->default_bundle, t->error))
        return false;
    Measurement first = {0};
    double start = clock_seconds();
    TrialEnd end = bench_measure(&t->bench, t->arena, t->default_bundle, FIRST_ANSWER_SECONDS,
                                 &first, t->error);
    t->measuring = clock_seconds() - start;
    t->timings = first.count;
    if (end == TRIAL_MEASURED && !is_complete(&first, &t->defaults, t->timings, t->error))
        end = TRIAL_LOST;
    if (end == TRIAL_MEASURED && tuning->trials) {
        // That was mostly the wait for the device's next call, which is not the search's time.
        t->end += t->measuring;
        t->start += t->measuring;
        start = clock_seconds();
        if (measure(t, t->default_bundle, &t->defaults, &(Measurement){0}, t->error)
            == TRIAL_MEASURED)
            t->measuring = clock_seconds() - start;
    }
    if (end == TRIAL_MEASURED)
        t->search = search_new(t->arena, &t->defaults, &first, earlier);
    return end == TRIAL_MEASURED || is_interrupted || error_prepend(t->error, "cannot tune: ");
}

// Searching

static void try_plan(Tuner *t) {
    Arena arena = {0};
    Sites sites = {&arena, search_choose, .context = t->search};
    const char *path = arena_format(&arena, "%s/trial.optb", t->folder);
    Measurement measurement;
    Error error;
    TrialEnd end = build(t, &sites, path, &error) ? measure(t, path, &sites, &measurement, &error)
                                                  : TRIAL_FAILED;
    const char *culprit = end == TRIAL_FAILED ? search_blame(t->search) : NULL;
    if (end == TRIAL_MEASURED)
        search_learn(t->search, &sites, &measurement);
    else if (culprit)
        NOTE(t, "tuning drops %s: %.*s", culprit, (int)strcspn(error.message, "\n"), error.message);
    arena_free(&arena);
}

static void measure_defaults_again(Tuner *t) {
    Measurement measurement;
    if (measure(t, t->default_bundle, &t->defaults, &measurement, &(Error){0}) == TRIAL_MEASURED)
        search_learn_defaults(t->search, &t->defaults, &measurement);
}

static double last_trial_end(const Tuner *t) {
    double round = 2 * t->measuring, budget = t->end - t->start;
    return t->end - 2 * t->compiling - fmax(round, fmin(FINAL_ROUNDS * round, budget / 5));
}

static void search_until_due(Tuner *t, bool shows_lines) {
    double begun = clock_seconds();
    for (int count = 0; !is_interrupted; count++) {
        double now = clock_seconds();
        t->give_up = last_trial_end(t);
        bool explores = !count || now < begun + EXPLORING_SHARE * (t->give_up - begun);
        if (now + t->compiling + t->measuring > t->give_up
            || !(search_plan(t->search, explores) || search_plan(t->search, true)))
            break;
        try_plan(t);
        if (count % TRIALS_BETWEEN_DEFAULTS == 0)
            measure_defaults_again(t);
        show_progress(t, shows_lines);
    }
    if (t->is_on_terminal && !shows_lines)
        fputs("\r\033[K", stderr);
}

// The verdict

// Each bundle's least time, for each number of threads. False unless both were measured.
static bool race(Tuner *t, const char *tuned, const Sites *sites, Measurement least[2]) {
    for (int round = 0; round < 2 * FINAL_ROUNDS; round++) {
        if (round >= 2
            && (is_interrupted || clock_seconds() + t->measuring + t->compiling > t->end))
            break;
        Measurement now, *best = &least[round % 2];
        if (measure(t, round % 2 ? tuned : t->default_bundle, round % 2 ? sites : &t->defaults,
                    &now, t->error)
            != TRIAL_MEASURED)
            continue;
        for (size_t i = 0; i < now.count && i < best->count; i++)
            now.timings[i].whole = fmin(now.timings[i].whole, best->timings[i].whole);
        *best = now;
    }
    return least[0].count && least[1].count;
}

// Each site was judged among other neighbours, so the winners have to prove themselves together.
static bool confirm(Tuner *t, Records *winners) {
    size_t variants = search_variants_measured(t->search);
    Sites sites = {t->arena, records_choose, .context = winners};
    const char *path = arena_format(t->arena, "%s/tuned.optb", t->folder);
    Measurement least[2] = {0};
    t->heeds_interrupt = false;
    t->give_up = INFINITY;
    if (winners->list.count
        && !(build(t, &sites, path, t->error) && race(t, path, &sites, least))) {
        NOTE(t, "tuning keeps the defaults, since its result could not be confirmed: %.*s",
             (int)strcspn(t->error->message, "\n"), t->error->message);
        return false;
    }
    bool is_faster = winners->list.count > 0;
    Text times = {.arena = t->arena};
    for (size_t i = least[0].count; i-- > 0;) {
        const Timing *before = &least[0].timings[i], *after = &least[1].timings[i];
        is_faster = is_faster && after->whole < before->whole;
        text_print(&times, "; from %.4g to %.4g ms on %" PRId64 " thread%s", before->whole / 1e6,
                   after->whole / 1e6, after->threads, after->threads == 1 ? "" : "s");
    }
    if (is_faster)
        NOTE(t, "tuning tried %zu variants and kept %zu%s", variants, winners->list.count,
             text_string(&times));
    else
        NOTE(t, "tuning tried %zu variants, and the defaults are as fast", variants);
    return is_faster;
}

static void conclude(Tuner *t, TuneResult *result) {
    Records winners = {.arena = t->arena};
    search_add_winners(t->search, &winners);
    search_add_retractions(t->search, &result->news);
    if (!t->defaults.list.count)
        NOTE(t, "nothing was tuned: no kernel has a choice");
    else if (!search_variants_measured(t->search))
        NOTE(t, "nothing was tuned: no variant was measured in time; each trial takes %.2g s",
             t->compiling + t->measuring);
    else if (confirm(t, &winners))
        result->winners = winners;
    records_add(&result->news, &result->winners);
}

static bool check_machine(Arena *arena, const Target *target, Error *error) {
    const Target *host = target_load(arena, "host", error);
    bool runs_here = host && host->architecture == target->architecture;
    for (size_t i = 0; runs_here && i < target->feature_count; i++)
        runs_here = target_has_feature(host, target->features[i]);
    return runs_here
           || error_set(error,
                        "cannot tune for \"%s\" here: this machine cannot run its code\n  %s",
                        target->name,
                        target->architecture == &HEXAGON
                            ? "leave out --tune: no agent runs on that DSP either"
                            : "tune on such a device, with `optima-client push --tune SECONDS`");
}

bool tune_model(const CompileOptions *options, const TuneOptions *tuning, const Records *earlier,
                TuneResult *result, Strings *notes, Error *error) {
    Arena *arena = earlier->arena;
    *result = (TuneResult){{.arena = arena}, {.arena = arena}};
    Tuner t = {arena,
               *options,
               .defaults = {.arena = arena},
               .start = clock_seconds(),
               .give_up = INFINITY,
               .heeds_interrupt = true,
               .is_on_terminal = isatty(STDERR_FILENO),
               .notes = notes,
               .error = error};
    t.end = t.start + tuning->seconds;
    t.trial.emit = EMIT_BUNDLE;
    t.trial.shows_progress = false;
    const Target *target = target_load(arena, options->target, error);
    if (!target || (!tuning->trials && !check_machine(arena, target, error))
        || !(t.folder = folder_make_temporary(arena, error)))
        return false;
    t.default_bundle = arena_format(arena, "%s/default.optb", t.folder);
    t.bench = (Bench){tuning->trials, target->cores, gives_up, .context = &t};

    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART}, NULL);
    bool ok = begin_search(&t, tuning, earlier);
    if (t.search) {
        search_until_due(&t, options->shows_progress);
        conclude(&t, result);
    }
    folder_remove(t.folder);
    return ok;
}
