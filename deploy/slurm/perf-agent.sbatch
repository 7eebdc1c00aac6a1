#!/usr/bin/env bash
# Lends whole nodes to a perfctl controller, each for as long as it has work there.
#
#     sbatch --array=1-4 perf-agent.sbatch FOLDER [OPTION OF perf-agent run...]
#
# Job N is the agent that once ran `perf-agent join TOKEN --state-dir FOLDER/N`. So no token can
# expire in the queue, and a job can be requeued or submitted again.
#
# Tasks run as you, in the environment that you submit from: load your compilers' modules first.
# They work under TMPDIR, which should be on the node's own disk.
#
#SBATCH --job-name=perf-agent
#SBATCH --output=perf-agent-%A_%a.log
#SBATCH --array=1
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=4:00:00
#SBATCH --signal=B:TERM@60
set -euo pipefail

joined=${1:?name the folder in which the agents joined}/${SLURM_ARRAY_TASK_ID:?submit this with sbatch}
shift
if [[ ! -r $joined/agent.key ]]; then
    echo "$joined has no key; run \`perf-agent join TOKEN --state-dir $joined\` first" >&2
    exit 2
fi

state=$(mktemp --directory --tmpdir perf-agent.XXXXXX)
trap 'chmod -R u+rwX "$state"; rm -rf "$state"' EXIT
cp "$joined/agent.key" "$joined/controller" "$state"

perf-agent run --state-dir "$state" --exit-when-idle "$@" &
agent=$!
# Near the time limit only this shell gets the signal, which also cuts its first wait short.
trap 'trap "" TERM; kill "$agent" 2>/dev/null || true' TERM
wait "$agent" || wait "$agent"
