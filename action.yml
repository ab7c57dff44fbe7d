name: warplint
description: Check numba.cuda kernels and their launches, with no GPU.
branding:
  icon: cpu
  color: green
inputs:
  paths:
    description: Files and folders to check, one a line.
    default: "."
  args:
    description: More flags for `warplint check`, separated by spaces.
    default: ""
  output-format:
    description: One of github, sarif, text, concise, json, gitlab and junit.
    default: github
  output-file:
    description: Where to write the findings, in place of the log.
    default: ""
  python-version:
    description: The Python that runs warplint, 3.11 or later. The job's own Python is left alone.
    default: "3.13"
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    # Inputs reach the script through the environment, so that the shell never reads them as code.
    - name: Install and run warplint
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PATHS: ${{ inputs.paths }}
        ARGS: ${{ inputs.args }}
        OUTPUT_FORMAT: ${{ inputs.output-format }}
        OUTPUT_FILE: ${{ inputs.output-file }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/warplint"
        bin="$RUNNER_TEMP/warplint/bin"
        if [ "$RUNNER_OS" = Windows ]; then bin="$RUNNER_TEMP/warplint/Scripts"; fi
        "$bin/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        read -r -a words <<< "--output-format $OUTPUT_FORMAT ${ARGS//$'\n'/ }"
        if [ -n "$OUTPUT_FILE" ]; then words+=(--output-file "$OUTPUT_FILE"); fi
        words+=(--)
        while IFS= read -r path; do
          if [ -n "$path" ]; then words+=("$path"); fi
        done <<< "$PATHS"
        "$bin/warplint" check "${words[@]}"
