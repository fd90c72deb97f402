name: wavelane
description: >-
  Turn an AMD GPU capture into a Perfetto trace and a report, write the job summary, and fail if a
  kernel got slower.

inputs:
  capture:
    description: The capture's folder, archive or files, one per line.
    required: true
  base:
    description: Stored reports, artifact folders or captures to compare with, one per line.
    default: ""
  fail-above:
    description: PERCENT or KERNEL=PERCENT, one per line. It needs a base.
    default: ""
  source-root:
    description: The folder of the kernels' sources. Lines that ran are quoted in the artifact.
    default: ""
  arguments:
    description: Further arguments of `wavelane artifact`, one per line.
    default: ""
  output:
    description: The folder to write.
    default: wavelane-artifact
  artifact-name:
    description: The name to upload the folder under. Empty for no upload.
    default: wavelane

outputs:
  folder:
    description: The folder with the trace, the reports and index.html.
    value: ${{ inputs.output }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      name: Install wavelane
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv="$RUNNER_TEMP/wavelane-venv"
        "$PYTHON" -m venv "$venv"
        "$venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        # Numba's cache holds for one version, one CPU and one modification time of each source.
        find "$venv"/lib/*/site-packages/wavelane -name '*.py' -exec touch -t 200001010000 {} +
        key=$({
          "$venv/bin/pip" list --format freeze
          "$venv/bin/python" -c 'import llvmlite.binding as b; print(b.get_host_cpu_name())'
          find "$venv"/lib/*/site-packages/wavelane -name '*.py' | sort | xargs cat
        } | cksum | cut -d ' ' -f 1)
        echo "key=$key" >> "$GITHUB_OUTPUT"

    - name: Keep the compiled kernels
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/wavelane-cache
        key: wavelane-${{ runner.os }}-${{ steps.install.outputs.key }}

    - id: artifact
      name: Write the trace and the reports
      shell: bash
      env:
        WAVELANE_CACHE_DIR: ${{ runner.temp }}/wavelane-cache
        CAPTURE: ${{ inputs.capture }}
        BASE: ${{ inputs.base }}
        FAIL_ABOVE: ${{ inputs.fail-above }}
        SOURCE_ROOT: ${{ inputs.source-root }}
        ARGUMENTS: ${{ inputs.arguments }}
        OUTPUT: ${{ inputs.output }}
      run: |
        arguments=("--output=$OUTPUT")
        add() {
          while IFS= read -r line; do
            if [ -n "$line" ]; then arguments+=("$1$line"); fi
          done <<< "$2"
        }
        add "" "$CAPTURE"
        add --base= "$BASE"
        add --fail-above= "$FAIL_ABOVE"
        add --source-root= "$SOURCE_ROOT"
        add "" "$ARGUMENTS"
        status=0
        "$RUNNER_TEMP/wavelane-venv/bin/wavelane" artifact "${arguments[@]}" || status=$?
        # Status 1 is a failed gate, which is when the artifact is needed most.
        if [ "$status" -gt 1 ]; then exit "$status"; fi
        cat "$OUTPUT/summary.md" >> "$GITHUB_STEP_SUMMARY"
        echo "status=$status" >> "$GITHUB_OUTPUT"

    - if: inputs.artifact-name != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ inputs.output }}

    - name: Fail if the gate did
      if: steps.artifact.outputs.status != '0'
      shell: bash
      run: |
        echo "::error::wavelane's gate failed. The job summary says why."
        exit 1
