# Runs a command as a turn, and keeps its work as an artifact for `neuron-store import`.
#
# Copy this file to .github/workflows, and run-turn to .github. Set the repository's variables NEURON_STORE_TARBALL and
# NEURON_STORE_SHA256 to the URL and the checksum of the tarball from `make dist`.
name: Turn

on:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  turn:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install neuron-store
        env:
          TARBALL: ${{ vars.NEURON_STORE_TARBALL }}
          SHA256: ${{ vars.NEURON_STORE_SHA256 }}
        run: |
          cd "$RUNNER_TEMP"
          curl --proto '=https' -sSfL -o neuron-store.tar.gz "$TARBALL"
          echo "$SHA256  neuron-store.tar.gz" | sha256sum --check
          sudo tar -C /usr/local --strip-components 1 -xf neuron-store.tar.gz
          neuron-store doctor
      # Put your own command here, such as: claude --print --permission-mode=acceptEdits 'Fix the warnings'
      - run: .github/run-turn "$RUNNER_TEMP/work.turn" make format
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: turn
          path: ${{ runner.temp }}/work.turn
          if-no-files-found: ignore
