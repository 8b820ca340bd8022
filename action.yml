name: wavefence check
description: Find missing waits, missing wait states and LDS races in AMDGPU assembly and code objects
branding:
  icon: shield
  color: red

inputs:
  args:
    description: What follows `wavefence check`, split at blanks. With none, wavefence.toml says what to check
    default: ""
  working-directory:
    description: Where to run it
    default: .
  upload-sarif:
    description: "Whether to send the findings to code scanning. The job then needs `security-events: write`"
    default: "false"
  category:
    description: The name of the analysis in code scanning. Give each use of this action its own
    default: wavefence

outputs:
  status:
    description: The exit status. 1 is a finding, and 2 an input or a call that was not understood
    value: ${{ steps.check.outputs.status }}
  sarif-file:
    description: The findings, as SARIF. Empty if nothing could be checked
    value: ${{ steps.check.outputs.sarif-file }}

runs:
  using: composite
  steps:
    # A release has binaries. Any other revision is built once, and cached by its sources.
    - id: revision
      shell: bash
      env:
        REF: ${{ github.action_ref }}
        REPOSITORY: ${{ github.action_repository }}
      run: |
        if [[ $REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]]; then
          echo "release=$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$REF"
        else
          cd "$GITHUB_ACTION_PATH"
          hash=$(find Cargo.toml Cargo.lock crates -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | git hash-object --stdin)
          echo "sources=$hash"
        fi >> "$GITHUB_OUTPUT"
        mkdir -p "$RUNNER_TEMP/wavefence/bin"
        echo "$RUNNER_TEMP/wavefence/bin" >> "$GITHUB_PATH"
    - if: steps.revision.outputs.release
      shell: bash
      env:
        RELEASE: ${{ steps.revision.outputs.release }}
      run: |
        cd "$RUNNER_TEMP/wavefence/bin"
        platform=$(echo "$RUNNER_OS-$RUNNER_ARCH" | tr '[:upper:]' '[:lower:]')
        curl --fail --silent --show-error --location --retry 3 --output wavefence.tar.gz "$RELEASE/wavefence-$platform.tar.gz"
        tar -xzf wavefence.tar.gz
    - id: cache
      if: steps.revision.outputs.sources
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/wavefence
        key: wavefence-${{ runner.os }}-${{ runner.arch }}-${{ steps.revision.outputs.sources }}
    - if: steps.revision.outputs.sources && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        rustup toolchain install stable --profile minimal --no-self-update
        cargo +stable install --locked --force --path "$GITHUB_ACTION_PATH/crates/cli" --root "$RUNNER_TEMP/wavefence"
    # Saved here, since a job that finds a race fails, and would save nothing at its end.
    - if: steps.revision.outputs.sources && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/wavefence
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
      run: |
        sarif=$RUNNER_TEMP/wavefence-$RANDOM$RANDOM.sarif
        status=0
        # shellcheck disable=SC2086 # The arguments are to be split, and their patterns expanded.
        wavefence check --sarif-file "$sarif" $ARGS || status=$?
        echo "status=$status" >> "$GITHUB_OUTPUT"
        if [[ -s $sarif ]]; then echo "sarif-file=$sarif" >> "$GITHUB_OUTPUT"; fi
    # An upload closes the alerts that it lacks, so a run that did not understand everything is not uploaded.
    - if: inputs.upload-sarif == 'true' && steps.check.outputs.sarif-file && steps.check.outputs.status != '2'
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif-file }}
        category: ${{ inputs.category }}
    - shell: bash
      env:
        STATUS: ${{ steps.check.outputs.status }}
      run: exit "$STATUS"
