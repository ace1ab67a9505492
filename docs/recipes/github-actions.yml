# Copy to .github/workflows/ringers.yml, in a repository whose root is a Ringers project.
# Set the variable RINGERS_GIT to the URL of Ringers' repository, and pass the secrets that ringers.toml names.
name: Ringers

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 5 * * 1"  # An agent's model can change when its code does not.

permissions:
  contents: read

jobs:
  calls:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4

      - name: Install Ringers
        env:
          RINGERS_GIT: ${{ vars.RINGERS_GIT }}
        run: cargo install --locked --git "$RINGERS_GIT" ringers

      # GitHub drops a cache that is unused for a week. The next run on main then makes a new baseline.
      - uses: actions/cache/restore@v4
        with:
          path: runs/baseline
          key: ringers-baseline-${{ github.run_id }}
          restore-keys: ringers-baseline-

      - name: Place the calls
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          if [ -d runs/baseline ]; then set -- --baseline runs/baseline; fi
          ringers run --repeat 20 --out runs/new --markdown "$@" >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the page, junit.xml and the transcripts
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: ringers
          path: runs/new

      - name: Make this run the baseline
        if: github.ref == 'refs/heads/main'
        run: rm -rf runs/baseline && mv runs/new runs/baseline

      - if: github.ref == 'refs/heads/main'
        uses: actions/cache/save@v4
        with:
          path: runs/baseline
          key: ringers-baseline-${{ github.run_id }}
