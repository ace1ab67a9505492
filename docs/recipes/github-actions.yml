# Copy to .github/workflows/ringers.yml, in a repository whose root is a Ringers project.
# Set the variables RINGERS_GIT, the URL of Ringers' repository, and RINGERS_REV, the commit to build.
# Pass the secrets that ringers.toml names. A pull request from a fork gets none.
name: Ringers

on:
  pull_request:
  push:
    branches: [main]
  # An agent's model can change when its code does not. Twice a week, as GitHub drops a cache
  # that is unused for seven days, and the baseline with it.
  schedule:
    - cron: "17 5 * * 1,4"
  # A run that fails never becomes the baseline. To accept a regression, run this on main with `fresh`.
  workflow_dispatch:
    inputs:
      fresh:
        description: Ignore the baseline, and go by the gate alone
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  calls:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6

      - id: program
        uses: actions/cache/restore@v5
        with:
          path: ~/.cargo/bin/ringers
          key: ringers-program-${{ vars.RINGERS_REV }}-linux

      # Keep --git: Ringers is on no registry, so a package of that name there is someone else's.
      - name: Install Ringers
        if: steps.program.outputs.cache-hit != 'true'
        env:
          RINGERS_GIT: ${{ vars.RINGERS_GIT }}
          RINGERS_REV: ${{ vars.RINGERS_REV }}
        run: |
          : "${RINGERS_GIT:?set this repository variable}" "${RINGERS_REV:?set this repository variable}"
          cargo install --locked --git "$RINGERS_GIT" --rev "$RINGERS_REV" ringers

      - if: steps.program.outputs.cache-hit != 'true'
        uses: actions/cache/save@v5
        with:
          path: ~/.cargo/bin/ringers
          key: ringers-program-${{ vars.RINGERS_REV }}-linux

      - name: Fetch the last good run on main
        if: ${{ !inputs.fresh }}
        uses: actions/cache/restore@v5
        with:
          path: runs/baseline
          key: ringers-baseline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ringers-baseline-

      # If the agent's code is in this repository, start it here and wait until it answers.

      - name: Place the calls
        shell: bash  # Sets pipefail, without which tee would hide a failure.
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          if [ -d runs/baseline ]; then set -- --baseline runs/baseline; fi
          ringers run --repeat 20 --out runs/new --markdown "$@" | tee -a "$GITHUB_STEP_SUMMARY"

      - name: Keep the page, junit.xml and the transcripts
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: ringers-${{ github.run_attempt }}
          path: runs/new

      # These two steps are skipped after a failure, as their conditions do not say always().
      - name: Make this run the baseline
        if: github.ref == 'refs/heads/main'
        run: rm -rf runs/baseline && mv runs/new runs/baseline

      - if: github.ref == 'refs/heads/main'
        uses: actions/cache/save@v5
        with:
          path: runs/baseline
          key: ringers-baseline-${{ github.run_id }}-${{ github.run_attempt }}
