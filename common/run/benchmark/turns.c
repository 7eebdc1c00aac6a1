#include "run/benchmark/turns.h"

#include <math.h>

typedef struct {
    double progress_ns; /* its time so far, over its share */
    bool is_over;
} Standing;

/* The one that is furthest behind. */
static unsigned next_player(const Standing *standings, unsigned count, Pace pace)
{
    unsigned next = count;
    for (unsigned i = 0; i < count; i++) {
        if ((pace.keeps_pace || !standings[i].is_over) &&
            (next == count || standings[i].progress_ns < standings[next].progress_ns)) {
            next = i;
        }
    }
    return next;
}

/* Each turn takes a player to a random distance ahead of all others. So one that ran over is made
 * up for, and nothing periodic on the host can keep meeting the same side. */
void turns_play(const Player *players, unsigned count, Pace pace, GRand *random)
{
    g_autofree Standing *standings = g_new0(Standing, count);
    double front_ns = 0;
    for (unsigned left = count; left > 0;) {
        const unsigned next = next_player(standings, count, pace);
        const Player *player = &players[next];
        Standing *standing = &standings[next];
        const double lead_ns =
            g_rand_double_range(random, 0.5, 1.5) * (double)pace.slice_ns / count;
        const double turn_ns = player->share * (front_ns + lead_ns - standing->progress_ns);
        if (standing->is_over) {
            g_usleep((gulong)(turn_ns / 1000));
            standing->progress_ns = front_ns + lead_ns;
        } else {
            const bool is_alone = left == 1 && !pace.keeps_pace;
            standing->is_over =
                !runner_give_turn(player->runner, is_alone ? INT64_MAX : (uint64_t)turn_ns);
            standing->progress_ns = (double)runner_job_ns(player->runner) / player->share;
            left -= standing->is_over;
        }
        front_ns = fmax(front_ns, standing->progress_ns);
    }
}
