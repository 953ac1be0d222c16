name: sureval

on:
  pull_request:
  push:
    branches: [main, master] # fills the cache that pull requests start from

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash
        working-directory: %folder
    env:
      # Where pip finds sureval: git+https://HOST/PATH@COMMIT. Add your provider keys below it.
      SUREVAL_SOURCE: %source
      # Run once in each branch's own files, so that the base is not tested with the new code.
      INSTALL_PROJECT: if [ -f requirements.txt ]; then pip install -r requirements.txt; fi
      SUREVAL_HOME: ${{ github.workspace }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "%python"
      - name: Install
        run: |
          pip install "${SUREVAL_SOURCE:?Set this repository variable to the git+https address of sureval}"
      - uses: actions/cache@v5
        with:
          path: .sureval
          key: sureval-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: sureval-
      - name: Run the base branch
        if: github.event_name == 'pull_request'
        env:
          BASE_SHA: ${{ github.event.pull_request.base.sha }}
        run: |
          git worktree add --detach "$RUNNER_TEMP/checkout" "$BASE_SHA"
          base="$RUNNER_TEMP/checkout/$(git rev-parse --show-prefix)"
          status=2
          if [ -f "$base/sureval.yaml" ]; then
            (cd "$base" && bash -ec "$INSTALL_PROJECT")
            sureval run --config "$base/sureval.yaml" && status=0 || status=$?
          fi
          case $status in
            0 | 1 | 3 | 4)
              sureval export latest --output "$RUNNER_TEMP/baseline"
              cp "$base/release.yaml" "$RUNNER_TEMP/base-policy.yaml" || true ;;
            2) echo "::warning::The base branch has no project that runs, so nothing is compared." ;;
            *) exit $status ;;
          esac
      - name: Install the project
        run: bash -ec "$INSTALL_PROJECT"
      - name: Gate
        run: |
          flags=(--summary markdown --junit sureval-report/junit.xml --html sureval-report/index.html)
          if [ -d "$RUNNER_TEMP/baseline" ]; then flags+=(--baseline "$RUNNER_TEMP/baseline"); fi
          if [ -f "$RUNNER_TEMP/base-policy.yaml" ]; then flags+=(--base-policy "$RUNNER_TEMP/base-policy.yaml"); fi
          sureval run --policy release.yaml "${flags[@]}" | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: sureval-report
          path: %report
          if-no-files-found: ignore
