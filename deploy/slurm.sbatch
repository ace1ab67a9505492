#!/bin/sh
# One run, with a shard for each task of the array. See docs/shards.md.
#
# Submit it from the project's folder, on a file system that the nodes share, with ringers on PATH:
#
#   sbatch --array=0-3 slurm.sbatch --start-at "$(($(date +%s) + 120))" --rate 20/s --duration 5m
#   ringers merge runs/slurm-JOB/shard-* --out runs/slurm-JOB/whole
#
# The arguments go to `ringers run`. The seed is $SEED, or else the array's job id.

#SBATCH --job-name=ringers
#SBATCH --array=0-3
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=1
#SBATCH --time=01:00:00
#SBATCH --output=ringers-%A-%a.log
# A shard's calls must not be placed twice.
#SBATCH --no-requeue
# SIGTERM before the time limit, so that --grace, which is 30s, and the reports fit in.
#SBATCH --signal=B:TERM@60

set -eu
: "${SLURM_ARRAY_JOB_ID:?submit this file with sbatch, as an array}"

# With exec, the signal reaches ringers and not a shell.
exec ringers run --shard auto --seed "${SEED:-$SLURM_ARRAY_JOB_ID}" \
    --out "runs/slurm-$SLURM_ARRAY_JOB_ID/shard-$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN))" "$@"
