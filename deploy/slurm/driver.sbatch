#!/bin/bash
#SBATCH --job-name=texpipe
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
#SBATCH --time=08:00:00

# Runs one experiment; the driver submits the workers' jobs itself. From this folder, with texpipe on PATH:
#   sbatch driver.sbatch accuracy
# If it runs out of time, submit it again: finished features stay in the store.
set -euo pipefail

exec texpipe run "${1:?name an experiment of catalog.yaml}" --catalog catalog.yaml
