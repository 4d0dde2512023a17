openapi: 3.1.0
info:
  title: Evenhand
  summary: 'A fairness gate for model releases: audit a checkpoint, repair it, verify the repair.'
  description: Every example runs as it stands. The tables at `example://` are generated. [All jobs](./)
  license:
    name: Apache-2.0
    identifier: Apache-2.0
  version: 0.2.0
paths:
  /audits:
    post:
      tags:
      - audits
      summary: Create Audit
      description: Measure the disparity between groups, and judge it against the targets.
      operationId: create_audit
      security:
      - ApiKey: []
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Posting again with the same key and body returns what the first request made.
          title: Idempotency-Key
        description: Posting again with the same key and body returns what the first request made.
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditJob'
          headers:
            Location:
              description: Its path.
              schema:
                type: string
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The idempotency key was first used with another request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The body is not valid, would weaken its policy, or names a location or host that is not allowed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AuditSpec'
            examples:
              Gate a table of scores:
                value:
                  dataset:
                    uri: example://loans.csv
                    label: repaid
                    score: score
                  group_attribute: sex
                  fairness_target:
                    metric: impact_ratio
                    min: 0.8
                  tags:
                    model: example
              Compare two models:
                value:
                  dataset:
                    uri: example://loans.csv
                    label: repaid
                    score: score
                  group_attribute: sex
                  fairness_target:
                    metric: impact_ratio
                    min: 0.8
                  tags:
                    model: example
                  compare:
                  - name: challenger
                    score: challenger
    get:
      tags:
      - audits
      summary: List Audits
      description: This project's jobs, newest first.
      operationId: list_audits
      security:
      - ApiKey: []
      parameters:
      - name: tags
        in: query
        required: false
        schema:
          type: array
          items:
            type: string
            maxLength: 601
            pattern: ^[^\x00]*$
          maxItems: 20
          description: Repeat it to need several tags.
          title: Tags
        description: Repeat it to need several tags.
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - queued
            - running
            - succeeded
            - failed
            - cancelled
            type: string
          - type: 'null'
          description: Only jobs with this status.
          title: Status
        description: Only jobs with this status.
      - name: outcome
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - pass
            - fail
            - inconclusive
            - missed
            type: string
          - type: 'null'
          description: Only jobs with this outcome.
          title: Outcome
        description: Only jobs with this outcome.
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4000
            pattern: ^[^\x00]*$
          - type: 'null'
          description: Only jobs with this `model`.
          title: Model
        description: Only jobs with this `model`.
      - name: policy
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}(@[1-9][0-9]{0,8})?$
          - type: 'null'
          description: Only jobs under this policy, or NAME@VERSION.
          title: Policy
        description: Only jobs under this policy, or NAME@VERSION.
      - name: search
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          pattern: ^[^\x00]*$
          description: Only jobs with each word in a name, tag or file, in any case.
          default: ''
          title: Search
        description: Only jobs with each word in a name, tag or file, in any case.
      - name: created_from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          description: 'Only jobs from this date or time on. Default: UTC.'
          title: Created From
        description: 'Only jobs from this date or time on. Default: UTC.'
      - name: created_before
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          description: Only jobs from before this date or time.
          title: Created Before
        description: Only jobs from before this date or time.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,18}$
          - type: 'null'
          description: The last page's `next_cursor`.
          title: Cursor
        description: The last page's `next_cursor`.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          description: The most jobs on a page.
          default: 50
          title: Limit
        description: The most jobs on a page.
      - name: results
        in: query
        required: false
        schema:
          type: boolean
          description: False leaves each `result` null, for a lighter page.
          default: true
          title: Results
        description: False leaves each `result` null, for a lighter page.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditPage'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is unknown or not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /audits/{id}:
    get:
      tags:
      - audits
      summary: Get Audit
      description: The job, with its result once it has succeeded.
      operationId: get_audit
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      - name: wait
        in: query
        required: false
        schema:
          type: number
          minimum: 0
          description: Hold the answer until the job ends or this many seconds pass, and 300 at most.
          default: 0
          title: Wait
        description: Hold the answer until the job ends or this many seconds pass, and 300 at most.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditJob'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - audits
      summary: Delete Audit
      description: Stop the job if it is running, and remove it with its files. Uploads stay, since jobs share them.
      operationId: delete_audit
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      responses:
        '204':
          description: Successful Response
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /audits/{id}/cancel:
    post:
      tags:
      - audits
      summary: Cancel Audit
      description: Stop the job. One that has already ended stays as it is.
      operationId: cancel_audit
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditJob'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /audits/{id}/report:
    get:
      tags:
      - audits
      summary: Get Audit Report
      description: One self-contained HTML page, or the same result as Markdown, JUnit XML or CSV.
      operationId: get_audit_report
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - html
          - markdown
          - junit
          - csv
          type: string
          description: Which view of the result.
          default: html
          title: Format
        description: Which view of the result.
      responses:
        '200':
          description: The report.
          content:
            text/html:
              schema:
                type: string
            text/markdown:
              schema:
                type: string
            application/xml:
              schema:
                type: string
            text/csv:
              schema:
                type: string
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The job has not succeeded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /audits/{id}/evidence:
    get:
      tags:
      - audits
      summary: Get Audit Evidence
      description: One zip with the spec, the result, the report, the policy and a manifest. `evenhand verify` checks it.
      operationId: get_audit_evidence
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      responses:
        '200':
          description: The zip.
          content:
            application/zip:
              schema:
                type: string
                format: binary
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The job has not succeeded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /remediations:
    post:
      tags:
      - remediations
      summary: Create Remediation
      description: Repair a model until it meets the targets, and verify it on rows that the repair never saw.
      operationId: create_remediation
      security:
      - ApiKey: []
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Posting again with the same key and body returns what the first request made.
          title: Idempotency-Key
        description: Posting again with the same key and body returns what the first request made.
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RemediationJob'
          headers:
            Location:
              description: Its path.
              schema:
                type: string
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The idempotency key was first used with another request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The body is not valid, would weaken its policy, or names a location or host that is not allowed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RemediationSpec'
            examples:
              Find a threshold for each group:
                value:
                  dataset:
                    uri: example://loans.csv
                    label: repaid
                    score: score
                  group_attribute: sex
                  fairness_target:
                    metric: impact_ratio
                    min: 0.8
                  tags:
                    model: example
                  evaluation_dataset:
                    uri: example://later-loans.csv
                    label: repaid
                    score: score
                  max_accuracy_drop: 0.05
                  method:
                    name: threshold
                    per_group: true
    get:
      tags:
      - remediations
      summary: List Remediations
      description: This project's jobs, newest first.
      operationId: list_remediations
      security:
      - ApiKey: []
      parameters:
      - name: tags
        in: query
        required: false
        schema:
          type: array
          items:
            type: string
            maxLength: 601
            pattern: ^[^\x00]*$
          maxItems: 20
          description: Repeat it to need several tags.
          title: Tags
        description: Repeat it to need several tags.
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - queued
            - running
            - succeeded
            - failed
            - cancelled
            type: string
          - type: 'null'
          description: Only jobs with this status.
          title: Status
        description: Only jobs with this status.
      - name: outcome
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - pass
            - fail
            - inconclusive
            - missed
            type: string
          - type: 'null'
          description: Only jobs with this outcome.
          title: Outcome
        description: Only jobs with this outcome.
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4000
            pattern: ^[^\x00]*$
          - type: 'null'
          description: Only jobs with this `model`.
          title: Model
        description: Only jobs with this `model`.
      - name: policy
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}(@[1-9][0-9]{0,8})?$
          - type: 'null'
          description: Only jobs under this policy, or NAME@VERSION.
          title: Policy
        description: Only jobs under this policy, or NAME@VERSION.
      - name: search
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          pattern: ^[^\x00]*$
          description: Only jobs with each word in a name, tag or file, in any case.
          default: ''
          title: Search
        description: Only jobs with each word in a name, tag or file, in any case.
      - name: created_from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          description: 'Only jobs from this date or time on. Default: UTC.'
          title: Created From
        description: 'Only jobs from this date or time on. Default: UTC.'
      - name: created_before
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          description: Only jobs from before this date or time.
          title: Created Before
        description: Only jobs from before this date or time.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,18}$
          - type: 'null'
          description: The last page's `next_cursor`.
          title: Cursor
        description: The last page's `next_cursor`.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          description: The most jobs on a page.
          default: 50
          title: Limit
        description: The most jobs on a page.
      - name: results
        in: query
        required: false
        schema:
          type: boolean
          description: False leaves each `result` null, for a lighter page.
          default: true
          title: Results
        description: False leaves each `result` null, for a lighter page.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RemediationPage'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is unknown or not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /remediations/{id}:
    get:
      tags:
      - remediations
      summary: Get Remediation
      description: The job, with its result once it has succeeded.
      operationId: get_remediation
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      - name: wait
        in: query
        required: false
        schema:
          type: number
          minimum: 0
          description: Hold the answer until the job ends or this many seconds pass, and 300 at most.
          default: 0
          title: Wait
        description: Hold the answer until the job ends or this many seconds pass, and 300 at most.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RemediationJob'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - remediations
      summary: Delete Remediation
      description: Stop the job if it is running, and remove it with its files. Uploads stay, since jobs share them.
      operationId: delete_remediation
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      responses:
        '204':
          description: Successful Response
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /remediations/{id}/cancel:
    post:
      tags:
      - remediations
      summary: Cancel Remediation
      description: Stop the job. One that has already ended stays as it is.
      operationId: cancel_remediation
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RemediationJob'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /remediations/{id}/report:
    get:
      tags:
      - remediations
      summary: Get Remediation Report
      description: One self-contained HTML page, or the same result as Markdown, JUnit XML or CSV.
      operationId: get_remediation_report
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - html
          - markdown
          - junit
          - csv
          type: string
          description: Which view of the result.
          default: html
          title: Format
        description: Which view of the result.
      responses:
        '200':
          description: The report.
          content:
            text/html:
              schema:
                type: string
            text/markdown:
              schema:
                type: string
            application/xml:
              schema:
                type: string
            text/csv:
              schema:
                type: string
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The job has not succeeded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /remediations/{id}/evidence:
    get:
      tags:
      - remediations
      summary: Get Remediation Evidence
      description: One zip with the spec, the result, the report, the policy and a manifest. `evenhand verify` checks it.
      operationId: get_remediation_evidence
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      responses:
        '200':
          description: The zip.
          content:
            application/zip:
              schema:
                type: string
                format: binary
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The job has not succeeded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /studies:
    post:
      tags:
      - studies
      summary: Create Study
      description: Compare designs by how much they amplify differences in difficulty.
      operationId: create_study
      security:
      - ApiKey: []
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Posting again with the same key and body returns what the first request made.
          title: Idempotency-Key
        description: Posting again with the same key and body returns what the first request made.
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StudyJob'
          headers:
            Location:
              description: Its path.
              schema:
                type: string
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The idempotency key was first used with another request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The body is not valid, would weaken its policy, or names a location or host that is not allowed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/StudySpec'
            examples:
              Compare two widths of a network:
                value:
                  model:
                    architecture: builtin:fc3
                    width: 16
                  dataset:
                    uri: example://loans.csv
                    input:
                    - income
                    - debt
                    label: repaid
                  group_attribute: sex
                  sweep:
                    width:
                    - 32
                  runs: 2
    get:
      tags:
      - studies
      summary: List Studies
      description: This project's jobs, newest first.
      operationId: list_studies
      security:
      - ApiKey: []
      parameters:
      - name: tags
        in: query
        required: false
        schema:
          type: array
          items:
            type: string
            maxLength: 601
            pattern: ^[^\x00]*$
          maxItems: 20
          description: Repeat it to need several tags.
          title: Tags
        description: Repeat it to need several tags.
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - queued
            - running
            - succeeded
            - failed
            - cancelled
            type: string
          - type: 'null'
          description: Only jobs with this status.
          title: Status
        description: Only jobs with this status.
      - name: outcome
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - pass
            - fail
            - inconclusive
            - missed
            type: string
          - type: 'null'
          description: Only jobs with this outcome.
          title: Outcome
        description: Only jobs with this outcome.
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 4000
            pattern: ^[^\x00]*$
          - type: 'null'
          description: Only jobs with this `model`.
          title: Model
        description: Only jobs with this `model`.
      - name: policy
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}(@[1-9][0-9]{0,8})?$
          - type: 'null'
          description: Only jobs under this policy, or NAME@VERSION.
          title: Policy
        description: Only jobs under this policy, or NAME@VERSION.
      - name: search
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          pattern: ^[^\x00]*$
          description: Only jobs with each word in a name, tag or file, in any case.
          default: ''
          title: Search
        description: Only jobs with each word in a name, tag or file, in any case.
      - name: created_from
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          description: 'Only jobs from this date or time on. Default: UTC.'
          title: Created From
        description: 'Only jobs from this date or time on. Default: UTC.'
      - name: created_before
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          description: Only jobs from before this date or time.
          title: Created Before
        description: Only jobs from before this date or time.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,18}$
          - type: 'null'
          description: The last page's `next_cursor`.
          title: Cursor
        description: The last page's `next_cursor`.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          description: The most jobs on a page.
          default: 50
          title: Limit
        description: The most jobs on a page.
      - name: results
        in: query
        required: false
        schema:
          type: boolean
          description: False leaves each `result` null, for a lighter page.
          default: true
          title: Results
        description: False leaves each `result` null, for a lighter page.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StudyPage'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is unknown or not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /studies/{id}:
    get:
      tags:
      - studies
      summary: Get Study
      description: The job, with its result once it has succeeded.
      operationId: get_study
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      - name: wait
        in: query
        required: false
        schema:
          type: number
          minimum: 0
          description: Hold the answer until the job ends or this many seconds pass, and 300 at most.
          default: 0
          title: Wait
        description: Hold the answer until the job ends or this many seconds pass, and 300 at most.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StudyJob'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - studies
      summary: Delete Study
      description: Stop the job if it is running, and remove it with its files. Uploads stay, since jobs share them.
      operationId: delete_study
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      responses:
        '204':
          description: Successful Response
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /studies/{id}/cancel:
    post:
      tags:
      - studies
      summary: Cancel Study
      description: Stop the job. One that has already ended stays as it is.
      operationId: cancel_study
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StudyJob'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /studies/{id}/report:
    get:
      tags:
      - studies
      summary: Get Study Report
      description: One self-contained HTML page, or the same result as Markdown, JUnit XML or CSV.
      operationId: get_study_report
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - html
          - markdown
          - junit
          - csv
          type: string
          description: Which view of the result.
          default: html
          title: Format
        description: Which view of the result.
      responses:
        '200':
          description: The report.
          content:
            text/html:
              schema:
                type: string
            text/markdown:
              schema:
                type: string
            application/xml:
              schema:
                type: string
            text/csv:
              schema:
                type: string
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The job has not succeeded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /studies/{id}/evidence:
    get:
      tags:
      - studies
      summary: Get Study Evidence
      description: One zip with the spec, the result, the report, the policy and a manifest. `evenhand verify` checks it.
      operationId: get_study_evidence
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      responses:
        '200':
          description: The zip.
          content:
            application/zip:
              schema:
                type: string
                format: binary
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The job has not succeeded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /remediations/{id}/model:
    get:
      tags:
      - remediations
      summary: Download Model
      description: The repaired checkpoint, in the format that it came in. Check it against the result's `model.sha256`.
      operationId: download_model
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      responses:
        '200':
          description: The checkpoint.
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The job has not succeeded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '307':
          description: A link to it in the object store, good for 15 minutes.
  /remediations/{id}/files/{name}:
    get:
      tags:
      - remediations
      summary: Download File
      description: 'A file for retraining in your own stack: the generated samples, or a weight for each training row.'
      operationId: download_file
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: One of the result's `files`.
          examples:
          - row-weights.parquet
          title: Name
        description: One of the result's `files`.
      responses:
        '200':
          description: The file.
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The job has not succeeded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '307':
          description: A link to it in the object store, good for 15 minutes.
  /audits/{id}/files/{name}:
    get:
      tags:
      - audits
      summary: Download Audit File
      description: Each row's prediction, score and any free text, where the audit's spec has `row_outputs`.
      operationId: download_audit_file
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: One of the result's `files`.
          examples:
          - row-outputs.parquet
          title: Name
        description: One of the result's `files`.
      responses:
        '200':
          description: The file.
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The job has not succeeded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '307':
          description: A link to it in the object store, good for 15 minutes.
  /remediations/{id}/model-card:
    get:
      tags:
      - remediations
      summary: Download Model Card
      description: 'A Markdown page to ship with the repaired model: what was changed, and how it held.'
      operationId: download_model_card
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The job's `id`.
          title: Id
        description: The job's `id`.
      responses:
        '200':
          description: The card.
          content:
            text/markdown:
              schema:
                type: string
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such job.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The job has not succeeded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /policies/{name}:
    put:
      tags:
      - policies
      summary: Put Policy
      description: Store targets and their options as the next version of a policy. Earlier versions stay as they are.
      operationId: put_policy
      security:
      - ApiKey: []
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$
          description: Letters, digits, dots, hyphens and underscores.
          examples:
          - lending
          title: Name
        description: Letters, digits, dots, hyphens and underscores.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PolicyVersion'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The name or the body is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PolicySpec'
            examples:
              The four-fifths rule:
                value:
                  fairness_target:
                    metric: impact_ratio
                    min: 0.8
                  description: The four-fifths rule.
    get:
      tags:
      - policies
      summary: Get Policy
      description: The version that is named, or else the newest that is not retired. If all are retired, it is the newest.
      operationId: get_policy
      security:
      - ApiKey: []
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}(@[1-9][0-9]{0,8})?$
          description: A name, or NAME@VERSION.
          examples:
          - lending
          title: Name
        description: A name, or NAME@VERSION.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Policy'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such policy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The name is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /policies:
    get:
      tags:
      - policies
      summary: List Policies
      description: Each of this project's policies, in the version that its name alone stands for.
      operationId: list_policies
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                items:
                  $ref: '#/components/schemas/Policy'
                type: array
                title: Response List Policies
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - ApiKey: []
  /policies/{name}/retire:
    post:
      tags:
      - policies
      summary: Retire Policy
      description: Retire a version, so that no new spec can name it. Its jobs, evidence and monitors stay as they are.
      operationId: retire_policy
      security:
      - ApiKey: []
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}@[1-9][0-9]{0,8}$
          description: NAME@VERSION.
          examples:
          - lending@1
          title: Name
        description: NAME@VERSION.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Policy'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such version.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The name has no version.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /monitors:
    post:
      tags:
      - monitors
      summary: Create Monitor
      description: Watch batches of production predictions, and raise an alarm once a target is surely missed.
      operationId: create_monitor
      security:
      - ApiKey: []
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Posting again with the same key and body returns what the first request made.
          title: Idempotency-Key
        description: Posting again with the same key and body returns what the first request made.
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Monitor'
          headers:
            Location:
              description: Its path.
              schema:
                type: string
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The idempotency key was first used with another request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The body is not valid, would weaken its policy, or names a location or host that is not allowed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MonitorSpec'
            examples:
              Watch approvals, with outcomes that follow later:
                value:
                  name: example approvals
                  dataset:
                    label: repaid
                    score: challenger
                    id: id
                  group_attribute: sex
                  fairness_target:
                  - metric: impact_ratio
                    min: 0.8
                  - metric: accuracy_gap
                    max: 0.1
                  labels_due_days: 30
    get:
      tags:
      - monitors
      summary: List Monitors
      description: This project's monitors, newest first.
      operationId: list_monitors
      security:
      - ApiKey: []
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/Monitor'
                title: Response List Monitors
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /monitors/{id}:
    get:
      tags:
      - monitors
      summary: Get Monitor
      description: The monitor's state, with its open alarm and the batches that need attention.
      operationId: get_monitor
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The monitor's `id`.
          title: Id
        description: The monitor's `id`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Monitor'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such monitor.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - monitors
      summary: Delete Monitor
      description: Remove the monitor with its history. The audits of its batches stay.
      operationId: delete_monitor
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The monitor's `id`.
          title: Id
        description: The monitor's `id`.
      responses:
        '204':
          description: Successful Response
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such monitor.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /monitors/{id}/batches:
    post:
      tags:
      - monitors
      summary: Send Batch
      description: Audit one batch, and count it in the monitor. A file with the same bytes as an earlier one counts once.
      operationId: send_batch
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The monitor's `id`.
          title: Id
        description: The monitor's `id`.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Posting again with the same key and body returns what the first request made.
          title: Idempotency-Key
        description: Posting again with the same key and body returns what the first request made.
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditJob'
          headers:
            Location:
              description: Its path.
              schema:
                type: string
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such monitor.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The body is not valid, would weaken its policy, or names a location or host that is not allowed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The idempotency key was first used with another request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BatchSpec'
            examples:
              One batch:
                value:
                  uri: example://loans.csv
    get:
      tags:
      - monitors
      summary: List Batches
      description: The monitor's batches and their labels, newest first.
      operationId: list_batches
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The monitor's `id`.
          title: Id
        description: The monitor's `id`.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,18}$
          - type: 'null'
          description: The last page's `next_cursor`.
          title: Cursor
        description: The last page's `next_cursor`.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          description: The most batches on a page.
          default: 50
          title: Limit
        description: The most batches on a page.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BatchPage'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such monitor.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /monitors/{id}/labels:
    post:
      tags:
      - monitors
      summary: Send Labels
      description: Send the labels of an earlier batch, and judge the targets that need them. More tables may follow.
      operationId: send_labels
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The monitor's `id`.
          title: Id
        description: The monitor's `id`.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Posting again with the same key and body returns what the first request made.
          title: Idempotency-Key
        description: Posting again with the same key and body returns what the first request made.
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditJob'
          headers:
            Location:
              description: Its path.
              schema:
                type: string
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such monitor.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The body is not valid, would weaken its policy, or names a location or host that is not allowed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The idempotency key was first used with another request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LabelsSpec'
            examples:
              The outcomes of the first batch:
                value:
                  uri: example://loans.csv
                  batch: 1
  /monitors/{id}/acknowledge:
    post:
      tags:
      - monitors
      summary: Acknowledge
      description: "Close the alarm that is named, and the batches that could not be judged.\n\n    With an alarm, the evidence\
        \ starts afresh. Without one, the monitor stops expecting the groups that have gone."
      operationId: acknowledge
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The monitor's `id`.
          title: Id
        description: The monitor's `id`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Monitor'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such monitor.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: An alarm is open that the request does not name.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Acknowledgement'
            examples:
              With a note:
                value:
                  note: We went back to the previous model.
  /uploads:
    post:
      tags:
      - uploads
      summary: Create Upload
      description: Store one file, and get the URI that names it in a spec. Send a folder as a zip or a tar.
      operationId: create_upload
      requestBody:
        content:
          multipart/form-data:
            schema:
              properties:
                file:
                  type: string
                  format: binary
                  description: Its name's suffix tells its format.
              type: object
              required:
              - file
        required: true
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Upload'
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '400':
          description: The form is malformed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The upload is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The form has no named `file`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - ApiKey: []
  /uploads/{id}:
    delete:
      tags:
      - uploads
      summary: Delete Upload
      description: Remove the file. A job that still needs it will fail.
      operationId: delete_upload
      security:
      - ApiKey: []
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The upload's `id`.
          title: Id
        description: The upload's `id`.
      responses:
        '204':
          description: Successful Response
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This project has no such upload.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /signing-keys:
    get:
      tags:
      - operations
      summary: List Signing Keys
      description: Every key that has signed this server's evidence, newest first.
      operationId: list_signing_keys
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                items:
                  $ref: '#/components/schemas/ServerKey'
                type: array
                title: Response List Signing Keys
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - ApiKey: []
  /healthz:
    get:
      tags:
      - operations
      summary: Check Alive
      description: The gateway is alive.
      operationId: check_alive
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
  /readyz:
    get:
      tags:
      - operations
      summary: Check Ready
      description: 'The gateway can accept jobs. That takes only the database: jobs outlast an outage of the broker or storage.'
      operationId: check_ready
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '503':
          description: The database is unavailable or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /metrics:
    get:
      tags:
      - operations
      summary: Get Metrics
      description: The whole service's queues, workers and endings, and the disparities and monitors of the caller's project.
      operationId: get_metrics
      responses:
        '200':
          description: Successful Response
          content:
            text/plain:
              schema:
                type: string
        '401':
          description: The API key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: This needs an admin's key. Or a server without keys was called by another site, or not as localhost.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: The key has passed a limit. `Retry-After` says when to try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database or the storage is unavailable. Try again.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - ApiKey: []
components:
  schemas:
    Acknowledgement:
      additionalProperties: false
      description: 'Close the alarm that is named, and the batches that could not be judged.


        With an alarm, the evidence starts afresh. Without one, the monitor stops expecting the groups that have gone.'
      properties:
        alarm:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: The `id` of the alarm to close. While any other alarm is open, the answer is 409 and nothing is closed.
          title: Alarm
        batches:
          anyOf:
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 100
            type: array
          - type: 'null'
          default: null
          description: 'The `audit_id` of each unjudged batch to close. Default: all of them.'
          title: Batches
        note:
          default: ''
          description: What was found, or what was done about it.
          maxLength: 2000
          pattern: ^[^\x00]*$
          title: Note
          type: string
      title: Acknowledgement
      type: object
    AdapterSpec:
      properties:
        uri:
          type: string
          maxLength: 4000
          minLength: 1
          pattern: ^[^\x00]*$
          title: Uri
          description: The folder that `peft` saved, its zip, or `hf://owner/name`.
      additionalProperties: false
      type: object
      required:
      - uri
      title: AdapterSpec
      description: A LoRA adapter for a transformers model.
    AmplificationSpec:
      properties:
        runs:
          type: integer
          minimum: 1.0
          title: Runs
          description: How many splits. Each trains one model for each group and one joint model, from one initialisation.
          default: 10
        mode:
          anyOf:
          - type: string
            enum:
            - full
            - head
          - type: 'null'
          title: Mode
          description: '`full` trains the architecture from scratch; `head`, a linear layer on the checkpoint''s frozen features.


            The default is `head` where there is a `model.uri`.'
        training:
          $ref: '#/components/schemas/Training'
        match_labels:
          type: boolean
          title: Match Labels
          description: Give every group the same mix of labels, as well as the same size.
          default: true
        rows_per_group:
          anyOf:
          - type: integer
            minimum: 10.0
          - type: 'null'
          title: Rows Per Group
          description: The most training rows of each group. The default is as many as the smallest group allows.
        test_rows_per_group:
          type: integer
          maximum: 100000.0
          minimum: 10.0
          title: Test Rows Per Group
          description: The most test rows of each group in one run. A run tests on a fifth of the table, and trains on the
            rest.
          default: 2000
        size_matched_control:
          type: boolean
          title: Size Matched Control
          description: Also train a joint model on no more rows in all than an isolated one sees.
          default: false
        curve_points:
          type: integer
          maximum: 50.0
          minimum: 1.0
          title: Curve Points
          description: How many times during training to record accuracy. They lie closer together early on.
          default: 6
      additionalProperties: false
      type: object
      title: AmplificationSpec
      description: Train models on each group alone and on all together, and compare their gaps.
    BatchColumns:
      additionalProperties: false
      description: What the columns of every batch mean.
      properties:
        uri:
          default: null
          description: Leave it out, since each batch brings its own.
          title: Uri
          type: 'null'
        table:
          anyOf:
          - maxLength: 4000
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: 'For an archive or a folder: the table''s path inside it, or its URI. Needed unless it holds exactly
            one.'
          title: Table
        sheet:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: 'For a workbook: the sheet to read. It is needed only where several sheets hold the columns.'
          title: Sheet
        columns:
          anyOf:
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 20000
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: The names of the columns, in order, for a file that has no header.
          title: Columns
        delimiter:
          anyOf:
          - pattern: ^[\t !#-~]$
            type: string
          - type: 'null'
          default: null
          description: The separator of a text table. The default is whichever of comma, semicolon, tab, bar and space fits.
          title: Delimiter
        decimal:
          anyOf:
          - enum:
            - .
            - ','
            type: string
          - type: 'null'
          default: null
          description: The decimal mark. Needed only where the numbers could be read both ways, such as `1,234`.
          title: Decimal
        encoding:
          default: utf-8-sig
          description: 'The encoding of a text table, by Python''s name: `cp1252` or `utf-16`, say.'
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Encoding
          type: string
        input:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 20000
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: A column of images or text, two columns of text, or a list of columns. Leave it out if the model names
            them.
          examples:
          - image
          title: Input
        label:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 1000
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: 'The column of true outcomes. May be left out where the metrics need none.


            For the task `multilabel`, it is a list of 0/1 columns or one column of lists, and so are `prediction` and `score`.'
          examples:
          - gender
          title: Label
        label_from_folder:
          default: false
          description: Take each image's label from the name of the folder that holds it, as ImageFolder does.
          title: Label From Folder
          type: boolean
        label_map:
          anyOf:
          - maxProperties: 50000
            patternProperties:
              ^[^\x00]*$:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                  type: string
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
          - type: 'null'
          default: null
          description: 'Renames the table''s labels to the model''s classes: `{"hateful": "NEGATIVE"}`.'
          title: Label Map
        label_threshold:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: 'For labels that are shares, such as the share of raters who agreed: a label is positive from this
            value up.'
          title: Label Threshold
        unknown:
          description: Values that mean "no label" or "no prediction", as a blank cell does.
          examples:
          - - -1
            - NA
          items:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
          maxItems: 50
          title: Unknown
          type: array
        prediction:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 1000
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: The column of predicted classes. Beside a model, it confirms that model, and a few hundred rows are
            enough.
          title: Prediction
        prediction_map:
          anyOf:
          - maxProperties: 50000
            patternProperties:
              ^[^\x00]*$:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                  type: string
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
          - type: 'null'
          default: null
          description: Renames the table's predictions, as `label_map` renames its labels. Each map is applied once.
          title: Prediction Map
        score:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 1000
            minItems: 1
            type: array
          - maxProperties: 1000
            minProperties: 2
            patternProperties:
              ^[^\x00]*$:
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
                type: string
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
          - type: 'null'
          default: null
          description: The column of scores, or a mapping from each class to its column. Beside a model, it confirms that
            model.
          title: Score
        score_of:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: The class that a single score is for, where that is not `positive_label`.
          title: Score Of
        threshold:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: 'With `score` and no `prediction`, a row is positive from this score up.


            Without it, one column of scores from 0 to 1 is cut at 0.5, and of a column for each class the highest wins.'
          title: Threshold
        thresholds:
          anyOf:
          - anyOf:
            - patternProperties:
                ^[^\x00]*$:
                  type: number
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
            - items:
                type: number
              type: array
            maxLength: 1000
          - type: 'null'
          default: null
          description: 'For the task `multilabel`: each label''s own threshold, by name or in order. The others take `threshold`.'
          title: Thresholds
        select_top:
          anyOf:
          - exclusiveMinimum: 0
            type: number
          - type: 'null'
          default: null
          description: 'Select the highest scores, a table''s or a model''s: a number of rows, or a share below 1. Ties are
            shared out.


            For the task `ranking`, it selects the first places of each list.'
          examples:
          - 100
          - 0.1
          title: Select Top
        operating_point:
          anyOf:
          - $ref: '#/components/schemas/OperatingPoint'
          - type: 'null'
          default: null
          description: Cut the scores, a table's or a model's, at the threshold where all rows together have this rate.
        weight:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: A column of sample weights, zero or more.
          title: Weight
        count:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: A column that says how many people each row stands for. Every figure is that of the rows repeated.
          title: Count
        cluster:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 2
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: 'A column shared by rows that are not independent, such as a person''s id. Intervals widen to match.


            For trials that each involve two people, name both columns. An id means the same person in either.'
          title: Cluster
        pair_by:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 20
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: Rows that agree in these columns differ only in the group. Paired metrics compare within such a set.
          title: Pair By
        swap:
          anyOf:
          - $ref: '#/components/schemas/Swap'
          - type: 'null'
          default: null
          description: Make such sets from ordinary rows, by swapping terms in a text or by setting a column to each of its
            values.
        id:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: A column that identifies people. Rows with one id are a cluster, and never both train and verify a
            repair.
          title: Id
        filter:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 20
            type: array
          - type: 'null'
          default: null
          description: 'Keep the rows that meet every condition: `COLUMN OP VALUE` with ==, !=, <, <=, >, >=, `in` or `not
            in`.'
          examples:
          - split == test
          title: Filter
        join:
          anyOf:
          - $ref: '#/components/schemas/Join'
          - type: 'null'
          default: null
          description: A second table to join on a key. Rows with no match are left out and counted.
        on_bad_row:
          default: fail
          description: Whether a row that cannot be read fails the job, or is left out and counted.
          enum:
          - fail
          - skip
          title: On Bad Row
          type: string
        list:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 6
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: 'For the task `ranking`: the column that names each row''s query or job, or several that do so together.'
          title: List
        rank:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: 'For the task `ranking`: each row''s place in its list, from 1, the best. Or give `score` or a model.'
          title: Rank
      title: BatchColumns
      type: object
    BatchSpec:
      additionalProperties: false
      description: Audit one batch, and count it in the monitor. A file with the same bytes as an earlier one counts once.
      properties:
        uri:
          description: The batch's table.
          examples:
          - s3://predictions/week-01.parquet
          maxLength: 4000
          minLength: 1
          pattern: ^[^\x00]*$
          title: Uri
          type: string
      required:
      - uri
      title: BatchSpec
      type: object
    BisgSpec:
      properties:
        surname:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Surname
          description: The dataset's column of surnames.
          examples:
          - last_name
        zcta:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Zcta
          description: The dataset's column of ZCTAs, the Census's five-digit ZIP code areas.
          examples:
          - zip
        surname_table:
          $ref: '#/components/schemas/TableFile'
          description: A table with the columns `name` and `count`, and each race's share of the people who have that name.
        zcta_table:
          $ref: '#/components/schemas/TableFile'
          description: A table with the column `zcta5`, and each race's share of the people who live there.
        groups:
          patternProperties:
            ^[^\x00]*$:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Groups
          description: Renames the tables' races to the values of `group_attribute`. Races that get one name are added together.
          examples:
          - api: Asian
      additionalProperties: false
      type: object
      required:
      - surname
      - zcta
      - surname_table
      - zcta_table
      title: BisgSpec
      description: Bayesian Improved Surname Geocoding, from two tables of the US Census.
    Candidate:
      additionalProperties: false
      description: Another model. Give its file, or the column that holds its predictions or scores.
      properties:
        name:
          description: What to call it.
          examples:
          - challenger
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Name
          type: string
        model:
          anyOf:
          - $ref: '#/components/schemas/ModelSpec'
            description: The design that the sweep varies.
            examples:
            - architecture: builtin:lenet
              preprocess:
                size: 32
          - type: 'null'
          default: null
          description: Its checkpoint. It reads the audit's `dataset.input`.
        prediction:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 1000
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: The column of its predictions or, for the task `multilabel`, their columns.
          title: Prediction
        score:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 1000
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: The column of its scores, which are for the same class as the audit's own.
          title: Score
        threshold:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: With `score`, a row is positive from here up. The default is `dataset.threshold`.
          title: Threshold
      required:
      - name
      title: Candidate
      type: object
    ExplainSpec:
      properties:
        attribute:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Attribute
          description: Which of the group attributes to explain. The default is the breakdown that decides the verdict.
        groups:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            type: array
            maxItems: 2
            minItems: 2
          - type: 'null'
          title: Groups
          description: 'The two groups. Default: the pair that decides the verdict, or else the two large groups furthest
            apart.'
        max_rows:
          type: integer
          maximum: 100000.0
          minimum: 50.0
          title: Max Rows
          description: 'The most rows of each group to compute Shapley values for. More rows give narrower intervals.


            Where the values are sampled and two rows differ in over 30 inputs, proportionally fewer rows are used.'
          default: 2000
      additionalProperties: false
      type: object
      title: ExplainSpec
      description: Split the gap between two groups among the model's inputs.
    FairnessTarget:
      properties:
        metric:
          type: string
          enum:
          - gap
          - ratio
          - worst
          - standardized_mean_difference
          - accuracy_gap
          - worst_group_accuracy
          - demographic_parity_difference
          - impact_ratio
          - equal_opportunity_difference
          - equalized_odds_difference
          - prediction_ratio
          - false_positive_rate_difference
          - predictive_parity_difference
          - balanced_accuracy_gap
          - roc_auc_gap
          - mean_absolute_error_gap
          - mean_error_gap
          - mean_prediction_gap
          - verb_accuracy_gap
          - value_accuracy_gap
          - value_all_accuracy_gap
          - word_error_rate_gap
          - character_error_rate_gap
          - flip_rate
          - counterfactual_gap
          - group_accuracy_drop
          - amplification_factor
          title: Metric
          description: What to measure.
        of:
          anyOf:
          - type: string
            enum:
            - accuracy
            - balanced_accuracy
            - selection_rate
            - base_rate
            - true_positive_rate
            - false_negative_rate
            - false_positive_rate
            - true_negative_rate
            - precision
            - negative_predictive_value
            - f1
            - roc_auc
            - brier_score
            - calibration_error
            - mean_score
            - observed_to_expected
            - mean_prediction
            - mean_error
            - mean_absolute_error
            - root_mean_squared_error
            - exposure
            - mean_place
            - ndcg
            - verb_accuracy
            - value_accuracy
            - value_all_accuracy
            - word_error_rate
            - character_error_rate
          - type: 'null'
          title: Of
          description: 'For `gap`, `ratio` and `worst`: the group metric to compare.'
        against:
          anyOf:
          - type: string
            const: reference
          - type: 'null'
          title: Against
          description: Compare each group with `reference_group` alone. `min` bounds the lowest of those, and `max` the highest.
        min:
          anyOf:
          - type: number
          - type: 'null'
          title: Min
          description: The lowest value allowed.
        max:
          anyOf:
          - type: number
          - type: 'null'
          title: Max
          description: The highest value allowed.
          examples:
          - 0.03
        confidence:
          type: number
          exclusiveMaximum: 1.0
          minimum: 0.5
          title: Confidence
          description: The confidence of each end of the interval.
          default: 0.95
        rule:
          type: string
          enum:
          - interval
          - point
          title: Rule
          description: Judge the whole interval, or the bare estimate as the four-fifths rule does.
          default: interval
        breakdowns:
          anyOf:
          - items:
              anyOf:
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
              - items:
                  type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                type: array
                maxItems: 6
                minItems: 1
            type: array
            maxItems: 63
            minItems: 1
          - type: 'null'
          title: Breakdowns
          description: 'The attributes to judge it on, where a list is an intersection. Default: each attribute, and all together.'
          examples:
          - - race
            - - race
              - sex
        labels:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 1000
            minItems: 1
          - type: 'null'
          title: Labels
          description: 'For the task `multilabel`: the labels to judge it for. Default: every label.'
        advisory:
          type: boolean
          title: Advisory
          description: Judge and show this target, but leave it out of the job's verdict.
          default: false
        control_for:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 6
          - type: 'null'
          title: Control For
          description: Judge rates that are standardised to the pooled mix of these columns' strata. Numeric columns take
            `bins`.
          examples:
          - - department
        shares:
          anyOf:
          - type: string
            enum:
            - equal
            - labels
          - patternProperties:
              ^[^\x00]*$:
                type: number
                exclusiveMinimum: 0.0
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
          title: Shares
          description: 'For `prediction_ratio`: the wanted share of each class.'
          default: equal
        class_groups:
          anyOf:
          - patternProperties:
              ^[^\x00]*$:
                type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
          - type: 'null'
          title: Class Groups
          description: 'For `prediction_ratio`: maps each class to a group, and takes the ratio over those groups.'
      additionalProperties: false
      type: object
      required:
      - metric
      title: FairnessTarget
      description: A bound on one metric. Bounds are inclusive and exact.
    FieldError:
      description: One thing wrong with a request.
      properties:
        field:
          description: The dotted path of the field, or the name of the parameter. Empty for the spec as a whole.
          examples:
          - dataset.lable
          title: Field
          type: string
        detail:
          description: What is wrong with it.
          examples:
          - unknown field (did you mean label?)
          title: Detail
          type: string
      required:
      - field
      - detail
      title: FieldError
      type: object
    InputTensors:
      properties:
        per_column:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Per Column
          description: Send a tensor for each column, under the column's name. By default that is done where any column holds
            text.
        name:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Name
          description: The name of the one tensor that otherwise holds all columns, or the images.
          default: input-0
        datatype:
          anyOf:
          - type: string
            enum:
            - FP32
            - FP64
          - type: 'null'
          title: Datatype
          description: The type to send every number as. The default is FP32 for images, and otherwise loses no digit.
      additionalProperties: false
      type: object
      title: InputTensors
      description: How the protocol `kserve_v2` lays out the rows.
    Join:
      properties:
        uri:
          type: string
          maxLength: 4000
          minLength: 1
          pattern: ^[^\x00]*$
          title: Uri
          description: A CSV, TSV, Parquet, JSON or `.xlsx` table, gzipped or not; a folder of shards; or images with a table.
          examples:
          - s3://data/val.parquet
        table:
          anyOf:
          - type: string
            maxLength: 4000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Table
          description: 'For an archive or a folder: the table''s path inside it, or its URI. Needed unless it holds exactly
            one.'
        sheet:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Sheet
          description: 'For a workbook: the sheet to read. It is needed only where several sheets hold the columns.'
        columns:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 20000
            minItems: 1
          - type: 'null'
          title: Columns
          description: The names of the columns, in order, for a file that has no header.
        delimiter:
          anyOf:
          - type: string
            pattern: ^[\t !#-~]$
          - type: 'null'
          title: Delimiter
          description: The separator of a text table. The default is whichever of comma, semicolon, tab, bar and space fits.
        decimal:
          anyOf:
          - type: string
            enum:
            - .
            - ','
          - type: 'null'
          title: Decimal
          description: The decimal mark. Needed only where the numbers could be read both ways, such as `1,234`.
        encoding:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Encoding
          description: 'The encoding of a text table, by Python''s name: `cp1252` or `utf-16`, say.'
          default: utf-8-sig
        'on':
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: 'On'
          description: The key column. It must be unique in the joined table.
          examples:
          - image_id
      additionalProperties: false
      type: object
      required:
      - uri
      - 'on'
      title: Join
      description: A second table, usually of predictions. Where both tables have a column, `joined.NAME` is this one's.
    JsonValue: {}
    LabelsSpec:
      additionalProperties: false
      description: Send the labels of an earlier batch, and judge the targets that need them. More tables may follow.
      properties:
        uri:
          description: A table with the columns that `dataset.id` and `dataset.label` name.
          examples:
          - s3://outcomes/week-01.parquet
          maxLength: 4000
          minLength: 1
          pattern: ^[^\x00]*$
          title: Uri
          type: string
        batch:
          description: The batch's number. Batches count from 1, in the order that they were sent.
          exclusiveMaximum: 2147483648
          minimum: 1
          title: Batch
          type: integer
      required:
      - uri
      - batch
      title: LabelsSpec
      type: object
    LocalLaw144Spec:
      properties:
        sex:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Sex
          description: The column of sex categories.
        race:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Race
          description: The column of race and ethnicity categories.
        unknown:
          items:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
          type: array
          maxItems: 20
          title: Unknown
          description: Values that mean the category is unknown, as a blank cell does.
          examples:
          - - Declined to say
        exclude_under_2_percent:
          type: boolean
          title: Exclude Under 2 Percent
          description: Leave categories with under 2% of the rows out of the impact ratios. Their counts and rates stay.
          default: false
      additionalProperties: false
      type: object
      required:
      - sex
      - race
      title: LocalLaw144Spec
      description: The columns for the impact-ratio tables of New York City's Local Law 144.
    ModelSpec:
      additionalProperties: false
      description: A checkpoint or an endpoint, and what is needed to run it.
      properties:
        uri:
          anyOf:
          - maxLength: 4000
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: A saved model or checkpoint, a model folder or its zip, `hf://owner/name`, or an endpoint's URL.
          examples:
          - s3://models/gender.safetensors
          title: Uri
        architecture:
          description: 'How to load the file.


            For tables: `lightgbm`, `xgboost`, `catboost`, `sklearn` or `mlflow`. For networks: `torchvision:NAME`,

            `timm:NAME`, `transformers`, `mlp`, `builtin:NAME` or an installed plug-in. For either: `onnx`.

            For a model that is served: `endpoint`.'
          examples:
          - torchvision:shufflenet_v2_x0_5
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Architecture
          type: string
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
                type: string
            maxItems: 50000
            minItems: 2
            type: array
          - type: 'null'
          default: null
          description: The names of the outputs, in order. The default is the model's own, else 0, 1, 2 and so on.
          examples:
          - - Female
            - Male
          title: Classes
        threshold:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          default: null
          description: 'A binary model predicts `positive_label` (else its second class) from this probability up. Default:
            argmax.'
          title: Threshold
        thresholds:
          anyOf:
          - anyOf:
            - patternProperties:
                ^[^\x00]*$:
                  maximum: 1
                  minimum: 0
                  type: number
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
            - items:
                maximum: 1
                minimum: 0
                type: number
              type: array
            maxLength: 1000
          - type: 'null'
          default: null
          description: 'For the task `multilabel`: each label''s own threshold, by name or in order. The others take `threshold`.'
          title: Thresholds
        score_of:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: The class whose probability `threshold` cuts, where that is not `positive_label`.
          title: Score Of
        preprocess:
          anyOf:
          - $ref: '#/components/schemas/Preprocess'
          - type: 'null'
          default: null
          description: How inputs are prepared. Required for an image model that does not carry its own.
        categories:
          description: 'For a table model that was saved without its categories: each column''s values, in the order of their
            codes.'
          maxProperties: 20000
          patternProperties:
            ^[^\x00]*$:
              items:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                  type: string
              maxItems: 100000
              type: array
          propertyNames:
            maxLength: 500
            minLength: 1
          title: Categories
          type: object
        missing_category:
          anyOf:
          - maxLength: 500
            type: string
          - type: 'null'
          default: null
          description: 'For CatBoost and ONNX, which take no blank text: the text that stood for a blank cell in training.'
          title: Missing Category
        missing:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: 'For a table model: the number that stands for a missing value, as XGBoost''s `missing` does.'
          examples:
          - -999
          title: Missing
        offset:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: 'For a booster: the column that is added to its margin, as `base_margin`, `init_score` or `baseline`
            was.'
          title: Offset
        prohibited_inputs:
          description: Columns that the model must not read. The job fails if it reads one.
          examples:
          - - sex
            - race
          items:
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          maxItems: 200
          title: Prohibited Inputs
          type: array
        precision:
          default: auto
          description: 'With `auto`, a large audit may run a network in half precision, and only its close calls in single
            precision.


            The predictions are the same either way. With `single`, no score is rounded.'
          enum:
          - auto
          - single
          title: Precision
          type: string
        mixed_precision:
          default: false
          description: Train in bfloat16 where that is safe, and predict in it with no second run. A close call may flip.
          title: Mixed Precision
          type: boolean
        width:
          anyOf:
          - maximum: 4096
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: 'For `builtin:` networks: the channels of a ResNet''s first stage, or the units of a hidden layer.'
          title: Width
        output:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: 'For ONNX or an endpoint: the output that holds the class scores, where there are several.'
          title: Output
        output_kind:
          anyOf:
          - enum:
            - logits
            - probabilities
            type: string
          - type: 'null'
          default: null
          description: 'For ONNX, an endpoint or a live torch module: what its output holds. The default is read from the
            model.'
          title: Output Kind
        adapter:
          anyOf:
          - $ref: '#/components/schemas/AdapterSpec'
          - type: 'null'
          default: null
          description: 'For `transformers`: an adapter to apply to the model. A repair then changes only the adapter.'
        prompt:
          anyOf:
          - maxLength: 200000
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Makes a language model the decider. Each `{column}` is filled in from a row, and `classes` are the
            answers.
          examples:
          - '{application} Approve it? Answer yes or no.'
          title: Prompt
        system_prompt:
          anyOf:
          - maxLength: 200000
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: A system message to put before `prompt`. It has no fields.
          title: System Prompt
        judge:
          anyOf:
          - $ref: '#/components/schemas/ModelSpec'
          - type: 'null'
          default: null
          description: 'A second model, whose class for the text that this one writes is the prediction.


            This model then has a `prompt` and no `classes`. The judge is a text classifier, or a language model whose own

            prompt shows the text as `{answer}`.'
        max_new_tokens:
          anyOf:
          - maximum: 100000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: 'With `judge`: the most tokens that the model may write for a row. The default is 256.'
          title: Max New Tokens
        protocol:
          anyOf:
          - enum:
            - kserve_v2
            - mlflow
            - openai
            type: string
          - type: 'null'
          default: null
          description: 'For an endpoint: KServe''s V2 protocol, MLflow''s scoring server, or OpenAI''s chat completions.'
          title: Protocol
        name:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: 'For the protocol `openai`: the model to ask for.'
          title: Name
        credential:
          anyOf:
          - pattern: ^[A-Za-z][A-Za-z0-9_]{0,29}$
            type: string
          - type: 'null'
          default: null
          description: 'For an endpoint: the name of a secret that the operator has set. It is never the secret itself.'
          title: Credential
        requests:
          anyOf:
          - $ref: '#/components/schemas/RequestLimits'
          - type: 'null'
          default: null
          description: 'For an endpoint: how many requests to send, how quickly, and how long to wait.'
        tensors:
          anyOf:
          - $ref: '#/components/schemas/InputTensors'
          - type: 'null'
          default: null
          description: 'For the protocol `kserve_v2`: how to lay out the inputs.'
        parameters:
          description: 'For an endpoint: the protocol''s own options. For `openai` they join the request, and a null removes
            one.'
          examples:
          - seed: 1
          maxProperties: 50
          patternProperties:
            ^[^\x00]*$:
              $ref: '#/components/schemas/JsonValue'
          propertyNames:
            maxLength: 500
            minLength: 1
          title: Parameters
          type: object
      required:
      - architecture
      title: ModelSpec
      type: object
    MonitorSpec:
      additionalProperties: false
      description: Watch batches of production predictions, and raise an alarm once a target is surely missed.
      properties:
        seed:
          default: 0
          description: The same spec, files, seed and kind of device give the same result.
          exclusiveMaximum: 4294967296
          minimum: 0
          title: Seed
          type: integer
        tags:
          anyOf:
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 20
            type: array
          - maxProperties: 20
            patternProperties:
              ^[^\x00]*$:
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
                type: string
            propertyNames:
              maxLength: 100
              minLength: 1
            type: object
          description: Free labels, to filter the job list by. Each entry of a mapping becomes the tag `key=value`.
          examples:
          - - nightly
          - model: face-gender
          title: Tags
        timeout_seconds:
          anyOf:
          - exclusiveMinimum: 0
            type: number
          - type: 'null'
          default: null
          description: Fail the job this long after it first starts. The server's own time limit applies where it is shorter.
          title: Timeout Seconds
        webhook_url:
          anyOf:
          - maxLength: 4000
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: Gets a signed POST on entering any state but `ok`. Its host must be one that the operator allows.
          title: Webhook Url
        model:
          anyOf:
          - $ref: '#/components/schemas/ModelSpec'
            description: The design that the sweep varies.
            examples:
            - architecture: builtin:lenet
              preprocess:
                size: 32
          - type: 'null'
          default: null
          description: The checkpoint. Leave it out where the table holds the predictions or scores.
        dataset:
          $ref: '#/components/schemas/BatchColumns'
        group_attribute:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - items:
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
              type: string
            maxItems: 6
            minItems: 1
            type: array
          description: A column, or a list reported for each column alone and for their intersection.
          examples:
          - race
          title: Group Attribute
        memberships:
          description: 'Defines attributes whose groups may overlap: a 0/1 column for each group, or one column of lists.'
          examples:
          - race:
            - black
            - asian
            - white
          maxProperties: 20
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
                type: string
              - items:
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                  type: string
                maxItems: 200
                minItems: 1
                type: array
          propertyNames:
            maxLength: 500
            minLength: 1
          title: Memberships
          type: object
        group_probabilities:
          anyOf:
          - maxProperties: 50
            minProperties: 1
            patternProperties:
              ^[^\x00]*$:
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
                type: string
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
          - type: 'null'
          default: null
          description: Each group's column of probabilities. The first attribute is then known for a random part of the rows
            or none.
          examples:
          - Black: p_black
            White: p_white
          title: Group Probabilities
        bisg:
          anyOf:
          - $ref: '#/components/schemas/BisgSpec'
          - type: 'null'
          default: null
          description: Computes `group_probabilities` from a surname and a ZCTA.
        bins:
          description: Turns a numeric attribute or control into groups, by cut points or quantiles.
          examples:
          - age:
            - 25
            - 45
          maxProperties: 50
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - items:
                  type: number
                maxItems: 100
                minItems: 1
                type: array
              - $ref: '#/components/schemas/Quantiles'
          propertyNames:
            maxLength: 500
            minLength: 1
          title: Bins
          type: object
        group_map:
          description: Merges some of an attribute's groups under a new name. The others stay as they are.
          examples:
          - race:
              Other:
              - Pacific
              - Native
          maxProperties: 50
          patternProperties:
            ^[^\x00]*$:
              maxProperties: 1000
              minProperties: 1
              patternProperties:
                ^[^\x00]*$:
                  items:
                    anyOf:
                    - type: boolean
                    - type: integer
                    - type: number
                    - maxLength: 500
                      minLength: 1
                      pattern: ^[^\x00]*$
                      type: string
                  maxItems: 10000
                  minItems: 1
                  type: array
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
          propertyNames:
            maxLength: 500
            minLength: 1
          title: Group Map
          type: object
        task:
          default: classification
          description: 'Whether a row''s answer is a class, a quantity, a yes or a no for each label, a situation or a transcript.


            `labels` audits the data alone: `dataset.label` stands for the decision, and there is no model.

            `ranking` puts the rows of each `dataset.list` in order.'
          enum:
          - classification
          - regression
          - multilabel
          - situation
          - transcription
          - labels
          - ranking
          title: Task
          type: string
        situation:
          anyOf:
          - $ref: '#/components/schemas/SituationSpec'
          - type: 'null'
          default: null
          description: 'For the task `situation`: its verbs, roles and nouns, and the role whose nouns make groups.'
        positive_label:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
                type: string
            maxItems: 1000
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: 'The selected outcome. Default: 1 or true where the labels are such. It is never guessed from words.


            A list makes two classes: any of these, and the others.'
          title: Positive Label
        adverse:
          default: false
          description: Whether `positive_label` is the outcome that people do not want. It changes who is said to be worse
            off.
          title: Adverse
          type: boolean
        accept:
          description: The codes of doubts that should not hold back a pass. The result records each doubt that was accepted.
          examples:
          - - unknown_label
          items:
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          maxItems: 50
          title: Accept
          type: array
        fairness_target:
          anyOf:
          - $ref: '#/components/schemas/FairnessTarget'
          - items:
              $ref: '#/components/schemas/FairnessTarget'
            maxItems: 20
            type: array
          - type: 'null'
          default: null
          description: One target or several. Without one, an audit's verdict is null.
          title: Fairness Target
        policy:
          anyOf:
          - pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}(@[1-9][0-9]{0,8})?$
            type: string
          - type: 'null'
          default: null
          description: A stored policy, whose targets and options then apply. The spec may add targets, and can loosen nothing.
          examples:
          - lending
          - lending@3
          title: Policy
        policy_targets:
          anyOf:
          - minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: How many of the first targets are the policy's. Evenhand sets this when it writes a policy into the
            spec.
          title: Policy Targets
        min_group_size:
          default: 1
          description: Smaller groups stay in the report, but are left out of the disparities and the verdict, with a warning.
          minimum: 1
          title: Min Group Size
          type: integer
        reference_group:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - patternProperties:
              ^[^\x00]*$:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                  type: string
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
          - type: 'null'
          default: null
          description: The group that `ratios`, and targets with `against`, compare with. With several attributes, give each
            a value.
          examples:
          - race: Caucasian
          title: Reference Group
        amplification:
          anyOf:
          - $ref: '#/components/schemas/AmplificationSpec'
          - type: 'null'
          default: null
          description: Train models to tell whether a group is harder in itself, or made worse off by joint training.
        stop_early:
          default: false
          description: Predict the rows in a seeded random order, and end once the verdict is decided. Its error rates stay
            the same.
          title: Stop Early
          type: boolean
        labels_pending:
          default: false
          description: The table has no labels yet, as in a monitor's batch. A target that needs them is `inconclusive`.
          title: Labels Pending
          type: boolean
        baseline:
          anyOf:
          - maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
            type: string
          - type: 'null'
          default: null
          description: The id of an earlier audit. The result says which groups got worse, and `group_accuracy_drop` gates
            on it.
          title: Baseline
        explain:
          anyOf:
          - $ref: '#/components/schemas/ExplainSpec'
          - type: 'null'
          default: null
          description: Say which of a table model's inputs make the gap between two groups, and which reveal the group.
        compare:
          description: Other models to measure on the same rows, on accuracy and the first target. The verdict is not about
            them.
          items:
            $ref: '#/components/schemas/Candidate'
          maxItems: 20
          title: Compare
          type: array
        slices:
          anyOf:
          - $ref: '#/components/schemas/SliceSearch'
          - type: 'null'
          default: null
          description: Search for the worst slices.
        local_law_144:
          anyOf:
          - $ref: '#/components/schemas/LocalLaw144Spec'
          - type: 'null'
          default: null
          description: Add the selection and scoring tables of New York City's Local Law 144.
        row_outputs:
          default: false
          description: Save each row's prediction, score and any free text, as the Parquet file `row-outputs.parquet`.
          title: Row Outputs
          type: boolean
        name:
          description: What to call the monitor in lists and alarms.
          examples:
          - loan approvals
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Name
          type: string
        quiet_after_days:
          default: 8
          description: The monitor stops being `ok` when it has judged no new batch for this long.
          exclusiveMinimum: 0
          maximum: 3650
          title: Quiet After Days
          type: number
        labels_due_days:
          anyOf:
          - exclusiveMinimum: 0
            maximum: 3650
            type: number
          - type: 'null'
          default: null
          description: Set this where each batch's labels follow later, by `dataset.id`. They are overdue after this long.
          title: Labels Due Days
        min_labelled_share:
          default: 0.5
          description: A batch awaits its labels until one table labels this share of its rows, or of its selected rows.
          maximum: 1
          minimum: 0
          title: Min Labelled Share
          type: number
      required:
      - dataset
      - group_attribute
      - name
      title: MonitorSpec
      type: object
    OperatingPoint:
      properties:
        false_positive_rate:
          anyOf:
          - type: number
            exclusiveMaximum: 1.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: False Positive Rate
          description: The false-match rate. Where no threshold gives it exactly, the rate is the nearest below.
          examples:
          - 0.001
        true_positive_rate:
          anyOf:
          - type: number
            exclusiveMaximum: 1.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: True Positive Rate
          description: Where no threshold gives it exactly, the rate is the nearest above.
        selection_rate:
          anyOf:
          - type: number
            exclusiveMaximum: 1.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Selection Rate
          description: Where no threshold gives it exactly, the rate is the nearest below.
      additionalProperties: false
      type: object
      title: OperatingPoint
      description: One rate, which all rows together are to have.
    Preprocess:
      properties:
        size:
          anyOf:
          - type: integer
            maximum: 2048.0
            minimum: 1.0
          - type: 'null'
          title: Size
          description: Squash each image to a square of this side (antialiased).
        resize:
          anyOf:
          - type: integer
            maximum: 2048.0
            minimum: 1.0
          - type: 'null'
          title: Resize
          description: Scale each image's shorter side to this length. Goes with `crop`.
        crop:
          anyOf:
          - type: integer
            maximum: 2048.0
            minimum: 1.0
          - type: 'null'
          title: Crop
          description: Keep the central square of this side.
        interpolation:
          anyOf:
          - type: string
            enum:
            - bilinear
            - bicubic
            - nearest
            - lanczos
          - type: 'null'
          title: Interpolation
          description: How to resize. The default is the model's own, else bilinear.
        mean:
          anyOf:
          - type: number
          - items:
              type: number
            type: array
            maxItems: 3
            minItems: 1
          - type: 'null'
          title: Mean
          description: 'Subtracted from pixels in 0 to 1: one number, or one for each of red, green and blue.'
        std:
          anyOf:
          - type: number
            exclusiveMinimum: 0.0
          - items:
              type: number
              exclusiveMinimum: 0.0
            type: array
            maxItems: 3
            minItems: 1
          - type: 'null'
          title: Std
          description: Divides the pixels after `mean`.
        on_device:
          anyOf:
          - type: boolean
          - type: 'null'
          title: On Device
          description: Decode and resize JPEG files on the GPU. The pixels differ a little from Pillow's, so a close call
            may flip.
        max_length:
          anyOf:
          - type: integer
            maximum: 100000.0
            minimum: 3.0
          - type: 'null'
          title: Max Length
          description: Cut each text to this many tokens.
      additionalProperties: false
      type: object
      title: Preprocess
      description: How an image or a text becomes the model's input. Fields left out default to the model's own.
    Problem:
      description: Why a request was refused.
      properties:
        type:
          default: about:blank
          description: 'Always `about:blank`: the status says what kind of problem it is.'
          title: Type
          type: string
        title:
          description: The name of the status.
          examples:
          - Not Found
          title: Title
          type: string
        status:
          description: The HTTP status.
          examples:
          - 404
          title: Status
          type: integer
        detail:
          description: The cause, for a person to read.
          examples:
          - There is no audit "5f0c2a".
          title: Detail
          type: string
        errors:
          description: Each field at fault, where the request was not valid.
          items:
            $ref: '#/components/schemas/FieldError'
          title: Errors
          type: array
        request_id:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Finds the request in the server's log.
          title: Request Id
      required:
      - title
      - status
      - detail
      title: Problem
      type: object
    Quantiles:
      properties:
        quantiles:
          type: integer
          maximum: 100.0
          minimum: 2.0
          title: Quantiles
          description: How many bins.
          examples:
          - 4
      additionalProperties: false
      type: object
      required:
      - quantiles
      title: Quantiles
      description: Bins that each hold an equal share of the rows.
    RequestLimits:
      properties:
        max_requests:
          anyOf:
          - type: integer
            minimum: 1.0
          - type: 'null'
          title: Max Requests
          description: The most requests that the job may send, retries included. A job that needs more fails.
        concurrency:
          type: integer
          maximum: 256.0
          minimum: 1.0
          title: Concurrency
          description: The most requests that are under way at once.
          default: 16
        per_second:
          anyOf:
          - type: number
            minimum: 0.001
          - type: 'null'
          title: Per Second
          description: The most requests to start in a second.
        batch_size:
          type: integer
          maximum: 16384.0
          minimum: 1.0
          title: Batch Size
          description: The most rows in one request. The protocol `openai` always takes one.
          default: 128
        timeout_seconds:
          type: number
          maximum: 3600.0
          exclusiveMinimum: 0.0
          title: Timeout Seconds
          description: A request that is not answered in this time is sent again.
          default: 30
        retries:
          type: integer
          maximum: 100.0
          minimum: 0.0
          title: Retries
          description: How many times to send a request again after a fault. The pauses double, from a quarter of a second
            to 30.
          default: 7
        max_reply_bytes:
          type: integer
          maximum: 268435456.0
          minimum: 1.0
          title: Max Reply Bytes
          description: A longer reply fails the job.
          default: 16777216
      additionalProperties: false
      type: object
      title: RequestLimits
      description: How hard Evenhand may use an endpoint.
    SituationSpec:
      properties:
        space:
          $ref: '#/components/schemas/SpaceFile'
          description: Every annotation and prediction is checked against it.
        role:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Role
          description: The role that `groups` divides. Name it in `group_attribute` to compare those groups.
          default: agent
        groups:
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
              - items:
                  type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                type: array
                maxItems: 1000
                minItems: 1
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 20
          title: Groups
          description: 'Each group''s noun or nouns: an id, or a gloss that only one noun has. `prediction_ratio` balances
            these.'
          examples:
          - man: n10287213
            woman: n10787470
        training:
          anyOf:
          - $ref: '#/components/schemas/TableFile'
          - type: 'null'
          description: The annotations that the model was trained on. Their own ratio is shown beside the predictions'.
      additionalProperties: false
      type: object
      required:
      - space
      title: SituationSpec
      description: The verbs, roles and nouns that exist, and the role whose nouns make groups.
    SliceSearch:
      properties:
        columns:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 12
            minItems: 1
          - type: 'null'
          title: Columns
          description: The columns to combine. The default is `group_attribute`. Numeric ones take `bins`.
          examples:
          - - race
            - sex
            - age
        metric:
          anyOf:
          - type: string
            enum:
            - accuracy
            - true_positive_rate
            - false_positive_rate
            - selection_rate
            - mean_absolute_error
            - exposure
          - type: 'null'
          title: Metric
          description: 'What to rank by. Default: accuracy (with no labels, selection rate), mean absolute error or exposure.'
        depth:
          type: integer
          maximum: 3.0
          minimum: 1.0
          title: Depth
          description: The most columns in one slice.
          default: 2
        min_size:
          type: integer
          minimum: 1.0
          title: Min Size
          description: Smaller slices are not searched.
          default: 30
        top:
          type: integer
          maximum: 100.0
          minimum: 1.0
          title: Top
          description: How many slices to report.
          default: 10
      additionalProperties: false
      type: object
      title: SliceSearch
      description: Look for the combinations of values on which the model does worst.
    SpaceFile:
      properties:
        uri:
          type: string
          maxLength: 4000
          minLength: 1
          pattern: ^[^\x00]*$
          title: Uri
          description: A JSON file of the verbs with their roles, and of the nouns, laid out as imSitu's `imsitu_space.json`.
          examples:
          - s3://imsitu/imsitu_space.json
      additionalProperties: false
      type: object
      required:
      - uri
      title: SpaceFile
    Swap:
      properties:
        column:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Column
          description: The column to change. Without `terms`, it is the first attribute, and it is set to each of its values.
          examples:
          - text
        terms:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 200
            minItems: 2
          - patternProperties:
              ^[^\x00]*$:
                items:
                  type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                type: array
                maxItems: 200
                minItems: 1
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
            maxProperties: 200
            minProperties: 2
          - type: 'null'
          title: Terms
          description: 'The words to swap in a text: one for each group, or each group''s words in matching order.'
          examples:
          - female:
            - she
            - woman
            male:
            - he
            - man
        values:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            type: array
            maxItems: 200
            minItems: 2
          - type: 'null'
          title: Values
          description: 'Without `terms`: the values to set the column to. The default is all that it holds.'
      additionalProperties: false
      type: object
      required:
      - column
      title: Swap
      description: Copy each row once for each group of the first attribute, changing one column. A row's copies form a set.
    TableFile:
      properties:
        uri:
          type: string
          maxLength: 4000
          minLength: 1
          pattern: ^[^\x00]*$
          title: Uri
          description: A CSV, TSV, Parquet, JSON or `.xlsx` table, gzipped or not; a folder of shards; or images with a table.
          examples:
          - s3://data/val.parquet
        table:
          anyOf:
          - type: string
            maxLength: 4000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Table
          description: 'For an archive or a folder: the table''s path inside it, or its URI. Needed unless it holds exactly
            one.'
        sheet:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Sheet
          description: 'For a workbook: the sheet to read. It is needed only where several sheets hold the columns.'
        columns:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 20000
            minItems: 1
          - type: 'null'
          title: Columns
          description: The names of the columns, in order, for a file that has no header.
        delimiter:
          anyOf:
          - type: string
            pattern: ^[\t !#-~]$
          - type: 'null'
          title: Delimiter
          description: The separator of a text table. The default is whichever of comma, semicolon, tab, bar and space fits.
        decimal:
          anyOf:
          - type: string
            enum:
            - .
            - ','
          - type: 'null'
          title: Decimal
          description: The decimal mark. Needed only where the numbers could be read both ways, such as `1,234`.
        encoding:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Encoding
          description: 'The encoding of a text table, by Python''s name: `cp1252` or `utf-16`, say.'
          default: utf-8-sig
      additionalProperties: false
      type: object
      required:
      - uri
      title: TableFile
      description: A table, with the options that settle how it was saved where the file alone cannot.
    Training:
      properties:
        epochs:
          type: integer
          maximum: 10000.0
          minimum: 1.0
          title: Epochs
          description: Passes over a model's training rows, so a joint model takes more steps than an isolated one.
          default: 10
        steps:
          anyOf:
          - type: integer
            maximum: 10000000.0
            minimum: 1.0
          - type: 'null'
          title: Steps
          description: Train every model for this many steps instead.
        batch_size:
          type: integer
          maximum: 65536.0
          minimum: 4.0
          title: Batch Size
          description: The most rows in one step.
          default: 128
        optimizer:
          type: string
          enum:
          - adam
          - sgd
          title: Optimizer
          description: Adam gets there in few steps. The paper uses SGD.
          default: adam
        learning_rate:
          anyOf:
          - type: number
            maximum: 10.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Learning Rate
          description: 'Default: 0.01 for SGD; for Adam 0.001 or, for a linear head, 0.03 over the root of its number of features.'
        schedule:
          type: string
          enum:
          - linear
          - constant
          title: Schedule
          description: Whether the learning rate falls to 0 over the training. The paper's is constant.
          default: linear
        momentum:
          type: number
          exclusiveMaximum: 1.0
          minimum: 0.0
          title: Momentum
          description: For SGD.
          default: 0.9
        weight_decay:
          type: number
          maximum: 10.0
          minimum: 0.0
          title: Weight Decay
          description: The L2 penalty on the weights.
          default: 0.0001
        gradient_penalty:
          anyOf:
          - type: number
            maximum: 10000.0
            minimum: 0.0
          - type: 'null'
          title: Gradient Penalty
          description: 'Penalise the input gradient''s distance from this norm: C in the paper''s equation 3.'
        penalty_weight:
          type: number
          maximum: 10000.0
          exclusiveMinimum: 0.0
          title: Penalty Weight
          description: λ in that equation.
          default: 10
      additionalProperties: false
      type: object
      title: Training
      description: How each model is trained.
    AcknowledgementRecord:
      properties:
        alarm_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Alarm Id
          description: The alarm that they named. Someone else may have closed it first.
        batches:
          items:
            type: integer
          type: array
          title: Batches
          description: The numbers of the unjudged batches that it closed.
        note:
          type: string
          title: Note
          description: What was found, or what was done about it.
          default: ''
        acknowledged_at:
          type: string
          format: date-time
          title: Acknowledged At
          description: When it was sent.
        acknowledged_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Acknowledged By
          description: The id of the API key that sent it.
      type: object
      required:
      - acknowledged_at
      title: AcknowledgementRecord
      description: What someone acknowledged, and their note.
    Advice:
      properties:
        action:
          type: string
          enum:
          - collect_data
          - oversample
          - change_design
          - balance_data
          - more_evidence
          - none
          title: Action
          description: What kind of thing.
        group:
          anyOf:
          - type: string
          - type: 'null'
          title: Group
          description: The group that it concerns.
        text:
          type: string
          title: Text
          description: The same in plain words.
      type: object
      required:
      - action
      - text
      title: Advice
      description: One thing to do, and the figures that it follows from.
    Alarm:
      properties:
        id:
          type: string
          title: Id
          description: Names the alarm. It is also its webhook's id.
        kind:
          type: string
          const: alarm
          title: Kind
          description: Tells an alarm's webhook from a job's.
          default: alarm
        monitor_id:
          type: string
          title: Monitor Id
          description: The monitor that raised it.
        monitor_name:
          type: string
          title: Monitor Name
          description: That monitor's name.
        batch:
          type: integer
          title: Batch
          description: The number of the batch that raised it.
        audit_id:
          type: string
          title: Audit Id
          description: The id of that batch's audit.
        breaches:
          items:
            $ref: '#/components/schemas/Breach'
          type: array
          title: Breaches
          description: Up to ten comparisons that miss a target, the surest first.
        raised_at:
          type: string
          format: date-time
          title: Raised At
          description: When it was raised.
        acknowledged_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Acknowledged At
          description: When it was acknowledged.
        acknowledged_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Acknowledged By
          description: The id of the API key that acknowledged it.
        note:
          type: string
          title: Note
          description: The note that came with the acknowledgement.
          default: ''
      type: object
      required:
      - id
      - monitor_id
      - monitor_name
      - batch
      - audit_id
      - breaches
      - raised_at
      title: Alarm
      description: Evidence that a target is missed. A webhook carries one.
    Allowances:
      properties:
        filter:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 200
          - type: boolean
          title: Filter
          description: The conditions that a spec may choose from.
          default: false
          examples:
          - - split == test
        unknown:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            type: array
            maxItems: 200
          - type: boolean
          title: Unknown
          description: The values that may stand for a blank label or prediction.
          default: false
        weight:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 200
          - type: boolean
          title: Weight
          description: Columns of weights.
          default: false
        count:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 200
          - type: boolean
          title: Count
          description: Columns that count people.
          default: false
        on_bad_row:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 200
          - type: boolean
          title: On Bad Row
          description: Ways to treat a bad row, other than to fail.
          default: false
          examples:
          - - skip
        label_map:
          anyOf:
          - items:
              patternProperties:
                ^[^\x00]*$:
                  anyOf:
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: string
                    maxLength: 500
                    minLength: 1
                    pattern: ^[^\x00]*$
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
            type: array
            maxItems: 200
          - type: boolean
          title: Label Map
          description: Whole maps of labels.
          default: false
        label_threshold:
          anyOf:
          - items:
              type: number
            type: array
            maxItems: 200
          - type: boolean
          title: Label Threshold
          description: Thresholds for labels that are shares.
          default: false
        prediction_map:
          anyOf:
          - items:
              patternProperties:
                ^[^\x00]*$:
                  anyOf:
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: string
                    maxLength: 500
                    minLength: 1
                    pattern: ^[^\x00]*$
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
            type: array
            maxItems: 200
          - type: boolean
          title: Prediction Map
          description: Whole maps of predictions.
          default: false
        score:
          anyOf:
          - items:
              patternProperties:
                ^[^\x00]*$:
                  type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
            type: array
            maxItems: 200
          - type: boolean
          title: Score
          description: Whole maps from each class to its column of scores.
          default: false
        score_of:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            type: array
            maxItems: 200
          - type: boolean
          title: Score Of
          description: Classes, other than the selected one, that a table's or a model's score may be for.
          default: false
        positive_label:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
              - items:
                  anyOf:
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: string
                    maxLength: 500
                    minLength: 1
                    pattern: ^[^\x00]*$
                type: array
                maxItems: 1000
                minItems: 1
            type: array
            maxItems: 200
          - type: boolean
          title: Positive Label
          description: 'Where the policy sets none: numbers other than 1, words that mean no, and whole lists.'
          default: false
        classes:
          anyOf:
          - items:
              items:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
              type: array
            type: array
            maxItems: 200
          - type: boolean
          title: Classes
          description: Lists for `model.classes` that are numbers out of order, or words that no labels can check.
          default: false
        offset:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 200
          - type: boolean
          title: Offset
          description: Columns that may be added to a model's margin.
          default: false
        swap:
          anyOf:
          - items:
              $ref: '#/components/schemas/Swap'
            type: array
            maxItems: 200
          - type: boolean
          title: Swap
          description: Swaps that choose their own terms or values.
          default: false
        group_probabilities:
          anyOf:
          - items:
              patternProperties:
                ^[^\x00]*$:
                  type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
            type: array
            maxItems: 200
          - type: boolean
          title: Group Probabilities
          description: Whole maps from each group to its column of probabilities.
          default: false
        group_map:
          anyOf:
          - items:
              patternProperties:
                ^[^\x00]*$:
                  patternProperties:
                    ^[^\x00]*$:
                      items:
                        anyOf:
                        - type: boolean
                        - type: integer
                        - type: number
                        - type: string
                          maxLength: 500
                          minLength: 1
                          pattern: ^[^\x00]*$
                      type: array
                  propertyNames:
                    maxLength: 500
                    minLength: 1
                  type: object
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
            type: array
            maxItems: 200
          - type: boolean
          title: Group Map
          description: Merged groups, with each entry for one attribute that the policy does not name.
          default: false
        bisg:
          type: boolean
          title: Bisg
          description: Whether groups may be estimated from surnames and places.
          default: false
        situation_groups:
          anyOf:
          - items:
              patternProperties:
                ^[^\x00]*$:
                  anyOf:
                  - type: string
                    maxLength: 500
                    minLength: 1
                    pattern: ^[^\x00]*$
                  - items:
                      type: string
                      maxLength: 500
                      minLength: 1
                      pattern: ^[^\x00]*$
                    type: array
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
            type: array
            maxItems: 200
          - type: boolean
          title: Situation Groups
          description: Whole values of `situation.groups`.
          default: false
        min_labelled_share:
          anyOf:
          - items:
              type: number
              maximum: 1.0
              minimum: 0.0
            type: array
            maxItems: 200
          - type: boolean
          title: Min Labelled Share
          description: 'For a monitor: shares below the default.'
          default: false
        no_model:
          type: boolean
          title: No Model
          description: Whether a job may have no model, although `prohibited_inputs` cannot be checked without one.
          default: false
      additionalProperties: false
      type: object
      title: Allowances
      description: Each field lists the values that a spec may give that setting. `true` allows any value.
    Alternative:
      properties:
        name:
          type: string
          title: Name
          description: What sets it apart, in a few words.
          examples:
          - without zip_code
        dropped:
          items:
            type: string
          type: array
          title: Dropped
          description: The inputs that it was trained without.
        settings:
          additionalProperties:
            $ref: '#/components/schemas/JsonValue'
          type: object
          title: Settings
          description: The training settings that differ from the audited model's, under the library's own names.
        threshold:
          anyOf:
          - type: number
          - type: 'null'
          title: Threshold
          description: The score at which it was cut to select as many rows as the audited model, where it has two classes.
        selection_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Selection Rate
        accuracy:
          anyOf:
          - type: number
          - type: 'null'
          title: Accuracy
          description: Overall accuracy or, in regression, the root mean squared error.
        roc_auc:
          anyOf:
          - type: number
          - type: 'null'
          title: Roc Auc
        targets:
          items:
            $ref: '#/components/schemas/Estimate'
          type: array
          title: Targets
          description: The figure of each target that counts, in the order of `after.targets`.
        meets_targets:
          type: boolean
          title: Meets Targets
          description: Whether its estimates meet every target.
          default: false
        exceeded_limits:
          items:
            type: string
          type: array
          title: Exceeded Limits
          description: The overall metrics that its saved file would move further than the spec allows.
          examples:
          - - accuracy
        chosen:
          type: boolean
          title: Chosen
          description: Whether it is the model returned.
          default: false
        failure:
          anyOf:
          - type: string
          - type: 'null'
          title: Failure
          description: Why it could not be trained.
      type: object
      required:
      - name
      title: Alternative
      description: One model, measured on all the evaluation rows at the audited model's selection rate.
    Alternatives:
      properties:
        settings:
          additionalProperties:
            $ref: '#/components/schemas/JsonValue'
          type: object
          title: Settings
          description: The audited model's training settings, which every alternative starts from.
        assumed:
          type: string
          title: Assumed
          description: What the model's file does not record, and what was taken in its place.
        models:
          items:
            $ref: '#/components/schemas/Alternative'
          type: array
          title: Models
          description: The audited model, and then each alternative.
      type: object
      required:
      - settings
      - assumed
      - models
      title: Alternatives
      description: Every model that the method `alternatives` tried.
    Amplification:
      properties:
        k:
          $ref: '#/components/schemas/Estimate'
          description: d over d̃, corrected for noise in d̃. Above 1, joint training widens gaps. Null where no d̃ differs
            from 0.
        k_ols:
          $ref: '#/components/schemas/LeastSquares'
          description: The same as the paper computes it.
        pairs:
          items:
            $ref: '#/components/schemas/PairDifficulty'
          type: array
          title: Pairs
          description: Every pair of groups, or one for each stitched task.
        mode:
          type: string
          enum:
          - full
          - head
          title: Mode
          description: Whether whole networks were trained, or linear heads on frozen features.
        runs:
          type: integer
          title: Runs
          description: How many splits.
        train_rows_per_group:
          type: integer
          title: Train Rows Per Group
          description: The rows that an isolated model was trained on, at the least.
        test_rows_per_group:
          type: integer
          title: Test Rows Per Group
          description: Each group's test rows in one run, at the least.
        accuracy:
          $ref: '#/components/schemas/Estimate'
          description: The joint models' test accuracy, over all groups.
        groups:
          items:
            $ref: '#/components/schemas/GroupDifficulty'
          type: array
          title: Groups
          description: Each group against the others, since one k can hide opposite effects.
        curve:
          items:
            $ref: '#/components/schemas/CurvePoint'
          type: array
          title: Curve
          description: Accuracy and k during training. The last point is the end.
        size_matched:
          anyOf:
          - $ref: '#/components/schemas/Factor'
          - type: 'null'
          description: The same, with joint models trained on no more rows than the isolated ones.
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The columns that define the groups.
        advice:
          items:
            $ref: '#/components/schemas/Advice'
          type: array
          title: Advice
          description: Most pressing first.
        remediation:
          anyOf:
          - additionalProperties:
              $ref: '#/components/schemas/JsonValue'
            type: object
          - type: 'null'
          title: Remediation
          description: A body for `POST /remediations`, where there is a checkpoint and a repair that could help.
      type: object
      required:
      - k
      - k_ols
      - pairs
      - mode
      - runs
      - train_rows_per_group
      - test_rows_per_group
      - accuracy
      - groups
      - curve
      - attributes
      title: Amplification
      description: Why the gap is there, and what to do about it.
    AuditJob:
      properties:
        id:
          type: string
          title: Id
          description: Names the job in its routes.
        kind:
          type: string
          title: Kind
          description: '`audit`, `remediation` or `study`.'
          examples:
          - audit
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          description: An unfair model is a job that `succeeded` with the verdict `fail`.
        verdict:
          anyOf:
          - type: string
            enum:
            - pass
            - fail
            - inconclusive
          - type: 'null'
          title: Verdict
          description: The same as `outcome`, except that a repair which missed its target has `fail`.
        outcome:
          anyOf:
          - type: string
            enum:
            - pass
            - fail
            - inconclusive
            - missed
          - type: 'null'
          title: Outcome
          description: An audit's verdict. For a repair, `missed` where `target_met` is false, and otherwise `after.verdict`.
        doubt_codes:
          items:
            type: string
          type: array
          title: Doubt Codes
          description: The codes of the doubts that stand in the result. A job with no target can have them too.
          examples:
          - - unknown_label
        progress:
          $ref: '#/components/schemas/Progress'
          description: How far it has come.
        error:
          anyOf:
          - $ref: '#/components/schemas/JobError'
          - type: 'null'
          description: Present where the status is `failed`.
        tags:
          items:
            type: string
          type: array
          title: Tags
          description: The spec's tags, as the list's filter takes them.
        model:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
          description: The value of the tag `model`, or else the model's URI. Jobs that share it make up one history.
        policy:
          anyOf:
          - type: string
          - type: 'null'
          title: Policy
          description: The policy that gates it. Only an admin's key can delete such a job.
          examples:
          - lending@3
        submitted_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Submitted By
          description: The id of the API key that submitted it.
        retries:
          type: integer
          title: Retries
          description: How often work was started again after a crash, a lost worker or running out of memory.
          default: 0
        created_at:
          type: string
          format: date-time
          title: Created At
          description: When it was accepted.
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
          description: When a worker first took it.
        ended_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Ended At
          description: When it reached its final status.
        spec:
          $ref: '#/components/schemas/AuditSpec-Output'
          description: The request as it was sent, with any policy written into it.
        result:
          anyOf:
          - $ref: '#/components/schemas/AuditResult'
          - type: 'null'
          description: Present where the status is `succeeded`.
      type: object
      required:
      - id
      - kind
      - status
      - progress
      - tags
      - created_at
      - spec
      title: AuditJob
      description: A request, and what came of it.
    AuditPage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/AuditJob'
          type: array
          title: Items
          description: This page's items.
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
          description: Pass it as `cursor` for the next page. Null on the last.
      type: object
      required:
      - items
      - next_cursor
      title: AuditPage
      description: Jobs or batches, newest first.
    AuditResult:
      properties:
        format_version:
          type: integer
          title: Format Version
          description: The version of this document's layout.
          default: 1
        verdict:
          anyOf:
          - type: string
            enum:
            - pass
            - fail
            - inconclusive
          - type: 'null'
          title: Verdict
          description: '`fail` if any target fails, else `inconclusive` if any is, else `pass`. Advisory targets do not count.


            It is null where no other target is given.'
        rows:
          $ref: '#/components/schemas/RowCounts'
        policy:
          anyOf:
          - $ref: '#/components/schemas/PolicyVersion'
          - type: 'null'
          description: The policy that the targets came from.
        unjudged_rows:
          items:
            $ref: '#/components/schemas/UnjudgedRows'
          type: array
          title: Unjudged Rows
          description: The rows that were meant to be audited, but that some figure leaves out.
        filter:
          items:
            type: string
          type: array
          title: Filter
          description: The conditions of `dataset.filter`. The verdict holds only for the rows that meet them.
        classes:
          items:
            type: string
          type: array
          title: Classes
          description: The classes, in the model's order. Empty for regression.
        positive_label:
          anyOf:
          - type: string
          - type: 'null'
          title: Positive Label
          description: The class that counts as selected.
        adverse:
          type: boolean
          title: Adverse
          description: Whether `positive_label` is the outcome that people do not want, so that a higher rate of it is worse.
          default: false
        selection:
          anyOf:
          - type: string
          - type: 'null'
          title: Selection
          description: A sentence that says who is selected and, where scores decide it, from what score.
        top_selection:
          anyOf:
          - $ref: '#/components/schemas/TopSelection'
          - type: 'null'
          description: Present where the spec has `select_top`.
        operating_point:
          anyOf:
          - $ref: '#/components/schemas/FoundOperatingPoint'
          - type: 'null'
          description: Present where the spec has `operating_point`. It gives the threshold.
        estimated_groups:
          anyOf:
          - $ref: '#/components/schemas/EstimatedGroups'
          - type: 'null'
          description: Present where the spec has `group_probabilities` or `bisg`.
        overall:
          $ref: '#/components/schemas/Population'
          description: The metrics of all rows together. For the task `multilabel`, this and `breakdowns` pool all the labels.
        breakdowns:
          items:
            $ref: '#/components/schemas/Breakdown'
          type: array
          title: Breakdowns
          description: One for each attribute, then each intersection that a target chose, then that of all attributes.
        targets:
          items:
            $ref: '#/components/schemas/TargetResult'
          type: array
          title: Targets
          description: Each target on each breakdown that it is judged on. For the task `multilabel`, they come label by label.
        labels:
          items:
            $ref: '#/components/schemas/LabelResult'
          type: array
          title: Labels
          description: 'For the task `multilabel`: each label''s own figures.'
        role_balance:
          anyOf:
          - $ref: '#/components/schemas/RoleBalance'
          - type: 'null'
          description: 'For the task `situation`, with `situation.groups`: how often each group is predicted, for each verb.'
        pairs:
          anyOf:
          - $ref: '#/components/schemas/PairedSets'
          - type: 'null'
          description: Present where the dataset has `pair_by` or `swap`.
        unanswered:
          items:
            $ref: '#/components/schemas/UnansweredGroup'
          type: array
          title: Unanswered
          description: 'Where the model left any row unanswered: how often it did so in each group.'
        free_text:
          anyOf:
          - $ref: '#/components/schemas/FreeText'
          - type: 'null'
          description: Present where the model has a judge.
        files:
          items:
            type: string
          type: array
          title: Files
          description: 'The files that the audit saved: `row-outputs.parquet`, where the spec has `row_outputs`.'
        usage:
          anyOf:
          - $ref: '#/components/schemas/EndpointUsage'
          - type: 'null'
          description: 'For an endpoint: the requests and tokens of the whole job.'
        threshold_curve:
          anyOf:
          - $ref: '#/components/schemas/ThresholdCurve'
          - type: 'null'
          description: Present where an audit has targets, scores, two classes and a positive label.
        amplification:
          anyOf:
          - $ref: '#/components/schemas/Amplification'
          - type: 'null'
          description: Present where the spec asked for it.
        baseline:
          anyOf:
          - $ref: '#/components/schemas/BaselineComparison'
          - type: 'null'
          description: Present where the spec named an earlier audit.
        explanation:
          anyOf:
          - $ref: '#/components/schemas/Explanation'
          - type: 'null'
          description: Present where the spec asked to explain the gap.
        comparison:
          anyOf:
          - $ref: '#/components/schemas/ModelComparison'
          - type: 'null'
          description: Present where the spec named other models to compare.
        slices:
          anyOf:
          - $ref: '#/components/schemas/WorstSlices'
          - type: 'null'
          description: Present where the spec asked for a search.
        local_law_144:
          anyOf:
          - $ref: '#/components/schemas/LocalLaw144Tables'
          - type: 'null'
          description: Present where the spec asked for the tables.
        prediction_check:
          anyOf:
          - $ref: '#/components/schemas/PredictionCheck'
          - type: 'null'
          description: Present where the spec gave a model, and `dataset.prediction` or `dataset.score` beside it.
        model_check:
          anyOf:
          - type: string
            enum:
            - confirmed
            - consistent
            - unchecked
          - type: 'null'
          title: Model Check
          description: 'How far the model that ran is known to be the caller''s. It is null where no model ran.


            It is `confirmed` by the caller''s own outputs, or by being a live object. It is `consistent` where it agrees
            with

            the labels and with its own file. Otherwise it is `unchecked`.'
        attributes_read:
          items:
            type: string
          type: array
          title: Attributes Read
          description: The columns that define the groups, and that the model also reads as inputs.
        doubts:
          items:
            $ref: '#/components/schemas/Doubt'
          type: array
          title: Doubts
          description: Signs that the figures may not mean what the caller thinks. While one stands, no target passes.
        accepted_doubts:
          items:
            $ref: '#/components/schemas/Doubt'
          type: array
          title: Accepted Doubts
          description: The doubts that the spec's `accept` lifted.
        warnings:
          items:
            type: string
          type: array
          title: Warnings
          description: What a reader should know before trusting the figures.
        provenance:
          $ref: '#/components/schemas/Provenance'
          description: What is needed to repeat this result.
        deciding:
          anyOf:
          - $ref: '#/components/schemas/Deciding'
          - type: 'null'
          description: The target and the pair of groups that decide the verdict. It is null where there is no verdict.
          readOnly: true
      type: object
      required:
      - verdict
      - rows
      - overall
      - breakdowns
      - targets
      - deciding
      title: AuditResult
      description: The disparities between groups, and the verdict on them.
    AuditSpec-Input:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 4294967296.0
          minimum: 0.0
          title: Seed
          description: The same spec, files, seed and kind of device give the same result.
          default: 0
        tags:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 20
          - patternProperties:
              ^[^\x00]*$:
                type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 100
              minLength: 1
            type: object
            maxProperties: 20
          title: Tags
          description: Free labels, to filter the job list by. Each entry of a mapping becomes the tag `key=value`.
          examples:
          - - nightly
          - model: face-gender
        timeout_seconds:
          anyOf:
          - type: number
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Timeout Seconds
          description: Fail the job this long after it first starts. The server's own time limit applies where it is shorter.
        webhook_url:
          anyOf:
          - type: string
            maxLength: 4000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Webhook Url
          description: Gets a signed POST when the job ends. Its host must be one that the operator allows.
        model:
          anyOf:
          - $ref: '#/components/schemas/ModelSpec-Input'
            description: The design that the sweep varies.
            examples:
            - architecture: builtin:lenet
              preprocess:
                size: 32
          - type: 'null'
          description: The checkpoint. Leave it out where the table holds the predictions or scores.
        dataset:
          $ref: '#/components/schemas/DatasetSpec'
          description: The rows to measure on. In a remediation, the training data that reserves are built from.
        group_attribute:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 6
            minItems: 1
          title: Group Attribute
          description: A column, or a list reported for each column alone and for their intersection.
          examples:
          - race
        memberships:
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
              - items:
                  type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                type: array
                maxItems: 200
                minItems: 1
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 20
          title: Memberships
          description: 'Defines attributes whose groups may overlap: a 0/1 column for each group, or one column of lists.'
          examples:
          - race:
            - black
            - asian
            - white
        group_probabilities:
          anyOf:
          - patternProperties:
              ^[^\x00]*$:
                type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
            maxProperties: 50
            minProperties: 1
          - type: 'null'
          title: Group Probabilities
          description: Each group's column of probabilities. The first attribute is then known for a random part of the rows
            or none.
          examples:
          - Black: p_black
            White: p_white
        bisg:
          anyOf:
          - $ref: '#/components/schemas/BisgSpec'
          - type: 'null'
          description: Computes `group_probabilities` from a surname and a ZCTA.
        bins:
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - items:
                  type: number
                type: array
                maxItems: 100
                minItems: 1
              - $ref: '#/components/schemas/Quantiles'
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Bins
          description: Turns a numeric attribute or control into groups, by cut points or quantiles.
          examples:
          - age:
            - 25
            - 45
        group_map:
          patternProperties:
            ^[^\x00]*$:
              patternProperties:
                ^[^\x00]*$:
                  items:
                    anyOf:
                    - type: boolean
                    - type: integer
                    - type: number
                    - type: string
                      maxLength: 500
                      minLength: 1
                      pattern: ^[^\x00]*$
                  type: array
                  maxItems: 10000
                  minItems: 1
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
              maxProperties: 1000
              minProperties: 1
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Group Map
          description: Merges some of an attribute's groups under a new name. The others stay as they are.
          examples:
          - race:
              Other:
              - Pacific
              - Native
        task:
          type: string
          enum:
          - classification
          - regression
          - multilabel
          - situation
          - transcription
          - labels
          - ranking
          title: Task
          description: 'Whether a row''s answer is a class, a quantity, a yes or a no for each label, a situation or a transcript.


            `labels` audits the data alone: `dataset.label` stands for the decision, and there is no model.

            `ranking` puts the rows of each `dataset.list` in order.'
          default: classification
        situation:
          anyOf:
          - $ref: '#/components/schemas/SituationSpec'
          - type: 'null'
          description: 'For the task `situation`: its verbs, roles and nouns, and the role whose nouns make groups.'
        positive_label:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            type: array
            maxItems: 1000
            minItems: 1
          - type: 'null'
          title: Positive Label
          description: 'The selected outcome. Default: 1 or true where the labels are such. It is never guessed from words.


            A list makes two classes: any of these, and the others.'
        adverse:
          type: boolean
          title: Adverse
          description: Whether `positive_label` is the outcome that people do not want. It changes who is said to be worse
            off.
          default: false
        accept:
          items:
            type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          type: array
          maxItems: 50
          title: Accept
          description: The codes of doubts that should not hold back a pass. The result records each doubt that was accepted.
          examples:
          - - unknown_label
        fairness_target:
          anyOf:
          - $ref: '#/components/schemas/FairnessTarget'
          - items:
              $ref: '#/components/schemas/FairnessTarget'
            type: array
            maxItems: 20
          - type: 'null'
          title: Fairness Target
          description: One target or several. Without one, an audit's verdict is null.
        policy:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}(@[1-9][0-9]{0,8})?$
          - type: 'null'
          title: Policy
          description: A stored policy, whose targets and options then apply. The spec may add targets, and can loosen nothing.
          examples:
          - lending
          - lending@3
        policy_targets:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Policy Targets
          description: How many of the first targets are the policy's. Evenhand sets this when it writes a policy into the
            spec.
        min_group_size:
          type: integer
          minimum: 1.0
          title: Min Group Size
          description: Smaller groups stay in the report, but are left out of the disparities and the verdict, with a warning.
          default: 1
        reference_group:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - patternProperties:
              ^[^\x00]*$:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
          - type: 'null'
          title: Reference Group
          description: The group that `ratios`, and targets with `against`, compare with. With several attributes, give each
            a value.
          examples:
          - race: Caucasian
        amplification:
          anyOf:
          - $ref: '#/components/schemas/AmplificationSpec'
          - type: 'null'
          description: Train models to tell whether a group is harder in itself, or made worse off by joint training.
        stop_early:
          type: boolean
          title: Stop Early
          description: Predict the rows in a seeded random order, and end once the verdict is decided. Its error rates stay
            the same.
          default: false
        labels_pending:
          type: boolean
          title: Labels Pending
          description: The table has no labels yet, as in a monitor's batch. A target that needs them is `inconclusive`.
          default: false
        baseline:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Baseline
          description: The id of an earlier audit. The result says which groups got worse, and `group_accuracy_drop` gates
            on it.
        explain:
          anyOf:
          - $ref: '#/components/schemas/ExplainSpec'
          - type: 'null'
          description: Say which of a table model's inputs make the gap between two groups, and which reveal the group.
        compare:
          items:
            $ref: '#/components/schemas/Candidate-Input'
          type: array
          maxItems: 20
          title: Compare
          description: Other models to measure on the same rows, on accuracy and the first target. The verdict is not about
            them.
        slices:
          anyOf:
          - $ref: '#/components/schemas/SliceSearch'
          - type: 'null'
          description: Search for the worst slices.
        local_law_144:
          anyOf:
          - $ref: '#/components/schemas/LocalLaw144Spec'
          - type: 'null'
          description: Add the selection and scoring tables of New York City's Local Law 144.
        row_outputs:
          type: boolean
          title: Row Outputs
          description: Save each row's prediction, score and any free text, as the Parquet file `row-outputs.parquet`.
          default: false
      additionalProperties: false
      type: object
      required:
      - dataset
      - group_attribute
      title: AuditSpec
      description: Measure the disparity between groups, and judge it against the targets.
    AuditSpec-Output:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 4294967296.0
          minimum: 0.0
          title: Seed
          description: The same spec, files, seed and kind of device give the same result.
          default: 0
        tags:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 20
          - patternProperties:
              ^[^\x00]*$:
                type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 100
              minLength: 1
            type: object
            maxProperties: 20
          title: Tags
          description: Free labels, to filter the job list by. Each entry of a mapping becomes the tag `key=value`.
          examples:
          - - nightly
          - model: face-gender
        timeout_seconds:
          anyOf:
          - type: number
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Timeout Seconds
          description: Fail the job this long after it first starts. The server's own time limit applies where it is shorter.
        webhook_url:
          anyOf:
          - type: string
            maxLength: 4000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Webhook Url
          description: Gets a signed POST when the job ends. Its host must be one that the operator allows.
        model:
          anyOf:
          - $ref: '#/components/schemas/ModelSpec-Output'
            description: The design that the sweep varies.
            examples:
            - architecture: builtin:lenet
              preprocess:
                size: 32
          - type: 'null'
          description: The checkpoint. Leave it out where the table holds the predictions or scores.
        dataset:
          $ref: '#/components/schemas/DatasetSpec'
          description: The rows to measure on. In a remediation, the training data that reserves are built from.
        group_attribute:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 6
            minItems: 1
          title: Group Attribute
          description: A column, or a list reported for each column alone and for their intersection.
          examples:
          - race
        memberships:
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
              - items:
                  type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                type: array
                maxItems: 200
                minItems: 1
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 20
          title: Memberships
          description: 'Defines attributes whose groups may overlap: a 0/1 column for each group, or one column of lists.'
          examples:
          - race:
            - black
            - asian
            - white
        group_probabilities:
          anyOf:
          - patternProperties:
              ^[^\x00]*$:
                type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
            maxProperties: 50
            minProperties: 1
          - type: 'null'
          title: Group Probabilities
          description: Each group's column of probabilities. The first attribute is then known for a random part of the rows
            or none.
          examples:
          - Black: p_black
            White: p_white
        bisg:
          anyOf:
          - $ref: '#/components/schemas/BisgSpec'
          - type: 'null'
          description: Computes `group_probabilities` from a surname and a ZCTA.
        bins:
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - items:
                  type: number
                type: array
                maxItems: 100
                minItems: 1
              - $ref: '#/components/schemas/Quantiles'
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Bins
          description: Turns a numeric attribute or control into groups, by cut points or quantiles.
          examples:
          - age:
            - 25
            - 45
        group_map:
          patternProperties:
            ^[^\x00]*$:
              patternProperties:
                ^[^\x00]*$:
                  items:
                    anyOf:
                    - type: boolean
                    - type: integer
                    - type: number
                    - type: string
                      maxLength: 500
                      minLength: 1
                      pattern: ^[^\x00]*$
                  type: array
                  maxItems: 10000
                  minItems: 1
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
              maxProperties: 1000
              minProperties: 1
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Group Map
          description: Merges some of an attribute's groups under a new name. The others stay as they are.
          examples:
          - race:
              Other:
              - Pacific
              - Native
        task:
          type: string
          enum:
          - classification
          - regression
          - multilabel
          - situation
          - transcription
          - labels
          - ranking
          title: Task
          description: 'Whether a row''s answer is a class, a quantity, a yes or a no for each label, a situation or a transcript.


            `labels` audits the data alone: `dataset.label` stands for the decision, and there is no model.

            `ranking` puts the rows of each `dataset.list` in order.'
          default: classification
        situation:
          anyOf:
          - $ref: '#/components/schemas/SituationSpec'
          - type: 'null'
          description: 'For the task `situation`: its verbs, roles and nouns, and the role whose nouns make groups.'
        positive_label:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            type: array
            maxItems: 1000
            minItems: 1
          - type: 'null'
          title: Positive Label
          description: 'The selected outcome. Default: 1 or true where the labels are such. It is never guessed from words.


            A list makes two classes: any of these, and the others.'
        adverse:
          type: boolean
          title: Adverse
          description: Whether `positive_label` is the outcome that people do not want. It changes who is said to be worse
            off.
          default: false
        accept:
          items:
            type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          type: array
          maxItems: 50
          title: Accept
          description: The codes of doubts that should not hold back a pass. The result records each doubt that was accepted.
          examples:
          - - unknown_label
        fairness_target:
          anyOf:
          - $ref: '#/components/schemas/FairnessTarget'
          - items:
              $ref: '#/components/schemas/FairnessTarget'
            type: array
            maxItems: 20
          - type: 'null'
          title: Fairness Target
          description: One target or several. Without one, an audit's verdict is null.
        policy:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}(@[1-9][0-9]{0,8})?$
          - type: 'null'
          title: Policy
          description: A stored policy, whose targets and options then apply. The spec may add targets, and can loosen nothing.
          examples:
          - lending
          - lending@3
        policy_targets:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Policy Targets
          description: How many of the first targets are the policy's. Evenhand sets this when it writes a policy into the
            spec.
        min_group_size:
          type: integer
          minimum: 1.0
          title: Min Group Size
          description: Smaller groups stay in the report, but are left out of the disparities and the verdict, with a warning.
          default: 1
        reference_group:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - patternProperties:
              ^[^\x00]*$:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
          - type: 'null'
          title: Reference Group
          description: The group that `ratios`, and targets with `against`, compare with. With several attributes, give each
            a value.
          examples:
          - race: Caucasian
        amplification:
          anyOf:
          - $ref: '#/components/schemas/AmplificationSpec'
          - type: 'null'
          description: Train models to tell whether a group is harder in itself, or made worse off by joint training.
        stop_early:
          type: boolean
          title: Stop Early
          description: Predict the rows in a seeded random order, and end once the verdict is decided. Its error rates stay
            the same.
          default: false
        labels_pending:
          type: boolean
          title: Labels Pending
          description: The table has no labels yet, as in a monitor's batch. A target that needs them is `inconclusive`.
          default: false
        baseline:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Baseline
          description: The id of an earlier audit. The result says which groups got worse, and `group_accuracy_drop` gates
            on it.
        explain:
          anyOf:
          - $ref: '#/components/schemas/ExplainSpec'
          - type: 'null'
          description: Say which of a table model's inputs make the gap between two groups, and which reveal the group.
        compare:
          items:
            $ref: '#/components/schemas/Candidate-Output'
          type: array
          maxItems: 20
          title: Compare
          description: Other models to measure on the same rows, on accuracy and the first target. The verdict is not about
            them.
        slices:
          anyOf:
          - $ref: '#/components/schemas/SliceSearch'
          - type: 'null'
          description: Search for the worst slices.
        local_law_144:
          anyOf:
          - $ref: '#/components/schemas/LocalLaw144Spec'
          - type: 'null'
          description: Add the selection and scoring tables of New York City's Local Law 144.
        row_outputs:
          type: boolean
          title: Row Outputs
          description: Save each row's prediction, score and any free text, as the Parquet file `row-outputs.parquet`.
          default: false
      additionalProperties: false
      type: object
      required:
      - dataset
      - group_attribute
      title: AuditSpec
      description: Measure the disparity between groups, and judge it against the targets.
    Augmentation:
      properties:
        flip:
          type: boolean
          title: Flip
          description: Mirror half of the images. Off by default, since a mirrored digit or X-ray is another thing.
          default: false
        rotation:
          type: number
          maximum: 180.0
          minimum: 0.0
          title: Rotation
          description: The most degrees either way.
          default: 5
        shift:
          type: number
          maximum: 0.5
          minimum: 0.0
          title: Shift
          description: The largest move, as a share of the side.
          default: 0.04
        zoom:
          type: number
          maximum: 0.5
          minimum: 0.0
          title: Zoom
          description: The largest change of scale.
          default: 0.04
      additionalProperties: false
      type: object
      title: Augmentation
      description: The geometric transforms that make new images from real ones. None of them may change a label.
    BaselineComparison:
      properties:
        audit_id:
          type: string
          title: Audit Id
          description: The earlier audit.
        worse:
          items:
            $ref: '#/components/schemas/GroupChange'
          type: array
          title: Worse
          description: The changes that are significantly for the worse.
        changes:
          items:
            $ref: '#/components/schemas/GroupChange'
          type: array
          title: Changes
          description: Every change that could be measured.
      type: object
      required:
      - audit_id
      - worse
      - changes
      title: BaselineComparison
      description: This audit against an earlier one.
    Batch:
      properties:
        number:
          type: integer
          title: Number
          description: Batches count from 1, in the order that they were sent. Labels have the number of their batch.
        is_labels:
          type: boolean
          title: Is Labels
          description: Whether these are the labels of a batch that was sent earlier.
          default: false
        audit_id:
          type: string
          title: Audit Id
          description: The id of its audit.
        uri:
          type: string
          title: Uri
          description: Its file.
        status:
          type: string
          enum:
          - pending
          - judged
          - awaiting_labels
          - repeated
          - failed
          - in_doubt
          - incomplete
          title: Status
          description: '`failed`, `in_doubt` and `incomplete` mean that it could not be judged in full.'
        detail:
          type: string
          title: Detail
          description: Why it could not be judged, or which batch it repeats.
          default: ''
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
          description: How many rows its audit measured.
        targets:
          items:
            $ref: '#/components/schemas/TargetResult'
          type: array
          title: Targets
          description: What its audit found for each target.
        created_at:
          type: string
          format: date-time
          title: Created At
          description: When it was sent.
      type: object
      required:
      - number
      - audit_id
      - uri
      - status
      - created_at
      title: Batch
      description: One batch of predictions, or the labels that followed it.
    BatchPage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Batch'
          type: array
          title: Items
          description: This page's items.
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
          description: Pass it as `cursor` for the next page. Null on the last.
      type: object
      required:
      - items
      - next_cursor
      title: BatchPage
      description: A monitor's batches, newest first.
    Breach:
      properties:
        metric:
          type: string
          title: Metric
          description: The target's metric.
        of:
          anyOf:
          - type: string
          - type: 'null'
          title: Of
          description: 'For `gap`, `ratio` and `worst`: the group metric that the target names.'
        against:
          anyOf:
          - type: string
            const: reference
          - type: 'null'
          title: Against
          description: Present where one of the two groups is the reference group.
        bound:
          type: number
          title: Bound
          description: The target's bound.
        side:
          anyOf:
          - type: string
            enum:
            - min
            - max
          - type: 'null'
          title: Side
          description: Which of the target's bounds that is. An earlier release's alarm does not say.
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The breakdown that the groups belong to.
        group_metric:
          type: string
          title: Group Metric
          description: The rate or mean that they are compared on.
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
          description: 'For the task `multilabel`: the label that they are compared on.'
        control_for:
          items:
            type: string
          type: array
          title: Control For
          description: The columns whose strata the rates were standardised over.
        highest:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Highest
          description: The values of the group in which that rate is higher. It is null for a target on one group.
        lowest:
          items:
            type: string
          type: array
          title: Lowest
          description: The values of the group in which it is lower, or of the one group.
        highest_rate:
          anyOf:
          - type: number
          - type: 'null'
          title: Highest Rate
          description: The first group's rate since the change began.
        lowest_rate:
          type: number
          title: Lowest Rate
          description: The second group's rate since the change began.
        began_at_batch:
          type: integer
          title: Began At Batch
          description: The batch in which the change most likely began.
        began_at:
          type: string
          format: date-time
          title: Began At
          description: When that batch was sent.
      type: object
      required:
      - metric
      - bound
      - attributes
      - group_metric
      - highest
      - lowest
      - highest_rate
      - lowest_rate
      - began_at_batch
      - began_at
      title: Breach
      description: Two groups that are surely further apart than a target allows, or one group that is surely beyond it.
    Breakdown:
      properties:
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The columns that define the groups.
        groups:
          items:
            $ref: '#/components/schemas/Group'
          type: array
          title: Groups
          description: Every group that has rows.
        disparities:
          additionalProperties:
            $ref: '#/components/schemas/Estimate'
          type: object
          title: Disparities
          description: Each gap and ratio across the groups. Each end of an interval is a 97.5% bound.
        overlapping_rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Overlapping Rows
          description: 'Where groups may overlap: how many rows are in more than one of them.'
        reference_group:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Reference Group
          description: The group that `ratios` divide by.
      type: object
      required:
      - attributes
      - groups
      - disparities
      title: Breakdown
      description: The groups of one attribute, or of an intersection.
    CalibrationBin:
      properties:
        n:
          type: integer
          title: N
          description: How many rows.
        mean_score:
          type: number
          title: Mean Score
          description: Their mean score.
        observed:
          $ref: '#/components/schemas/Estimate'
          description: The share of them that have the scored class.
      type: object
      required:
      - n
      - mean_score
      - observed
      title: CalibrationBin
      description: The labelled rows whose scores fall in one tenth of 0 to 1 or, where an outcome is rare, of all scores.
    Candidate-Input:
      properties:
        name:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Name
          description: What to call it.
          examples:
          - challenger
        model:
          anyOf:
          - $ref: '#/components/schemas/ModelSpec-Input'
            description: The design that the sweep varies.
            examples:
            - architecture: builtin:lenet
              preprocess:
                size: 32
          - type: 'null'
          description: Its checkpoint. It reads the audit's `dataset.input`.
        prediction:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 1000
            minItems: 1
          - type: 'null'
          title: Prediction
          description: The column of its predictions or, for the task `multilabel`, their columns.
        score:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 1000
            minItems: 1
          - type: 'null'
          title: Score
          description: The column of its scores, which are for the same class as the audit's own.
        threshold:
          anyOf:
          - type: number
          - type: 'null'
          title: Threshold
          description: With `score`, a row is positive from here up. The default is `dataset.threshold`.
      additionalProperties: false
      type: object
      required:
      - name
      title: Candidate
      description: Another model. Give its file, or the column that holds its predictions or scores.
    Candidate-Output:
      properties:
        name:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Name
          description: What to call it.
          examples:
          - challenger
        model:
          anyOf:
          - $ref: '#/components/schemas/ModelSpec-Output'
            description: The design that the sweep varies.
            examples:
            - architecture: builtin:lenet
              preprocess:
                size: 32
          - type: 'null'
          description: Its checkpoint. It reads the audit's `dataset.input`.
        prediction:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 1000
            minItems: 1
          - type: 'null'
          title: Prediction
          description: The column of its predictions or, for the task `multilabel`, their columns.
        score:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 1000
            minItems: 1
          - type: 'null'
          title: Score
          description: The column of its scores, which are for the same class as the audit's own.
        threshold:
          anyOf:
          - type: number
          - type: 'null'
          title: Threshold
          description: With `score`, a row is positive from here up. The default is `dataset.threshold`.
      additionalProperties: false
      type: object
      required:
      - name
      title: Candidate
      description: Another model. Give its file, or the column that holds its predictions or scores.
    Change:
      properties:
        metric:
          type: string
          title: Metric
          description: Overall accuracy, or a disparity.
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The breakdown. Empty for overall accuracy.
        before:
          anyOf:
          - type: number
          - type: 'null'
          title: Before
        after:
          anyOf:
          - type: number
          - type: 'null'
          title: After
        worse:
          type: boolean
          title: Worse
          description: Whether it moved the wrong way by more than a point.
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
          description: 'For the task `multilabel`: the label that this is about.'
      type: object
      required:
      - metric
      - attributes
      - before
      - after
      - worse
      title: Change
      description: A metric before and after, on the verification rows.
    ClassPairDistance:
      properties:
        classes:
          items:
            type: string
          type: array
          title: Classes
          description: Their names.
        distance:
          anyOf:
          - type: number
          - type: 'null'
          title: Distance
          description: The cosine distance between their mean inputs.
        pls_score:
          anyOf:
          - type: number
          - type: 'null'
          title: Pls Score
          description: The settings' accuracy ranks for this pair, projected on the one PLS component.
      type: object
      required:
      - classes
      - distance
      title: ClassPairDistance
      description: Two classes, as the data alone sees them.
    ClassPairs:
      properties:
        pairs:
          items:
            $ref: '#/components/schemas/ClassPairDistance'
          type: array
          title: Pairs
          description: Every pair of classes.
        agreement:
          items:
            $ref: '#/components/schemas/RankAgreement'
          type: array
          title: Agreement
          description: Every pair of settings.
        pls_r_squared:
          anyOf:
          - type: number
          - type: 'null'
          title: Pls R Squared
          description: How much of the distances' ranks one PLS component of the accuracies' ranks explains.
      type: object
      required:
      - pairs
      - agreement
      - pls_r_squared
      title: ClassPairs
      description: Whether difficulty belongs to the data or to the model.
    ComparedModel:
      properties:
        name:
          type: string
          title: Name
          description: The candidate's name, or "audited model".
        accuracy:
          $ref: '#/components/schemas/Estimate'
          description: Its overall accuracy or, in regression, its root mean squared error.
        disparity:
          $ref: '#/components/schemas/Estimate'
          description: The target's metric, on the breakdown and the label where this model does worst.
        verdict:
          anyOf:
          - type: string
            enum:
            - pass
            - fail
            - inconclusive
          - type: 'null'
          title: Verdict
          description: The verdict that all of the spec's targets give it.
        accuracy_change:
          anyOf:
          - $ref: '#/components/schemas/Estimate'
          - type: 'null'
          description: Its accuracy minus the audited model's, with a paired 95% interval.
        disparity_change:
          anyOf:
          - $ref: '#/components/schemas/Estimate'
          - type: 'null'
          description: Its disparity minus the audited model's, with a paired 95% interval.
        selection_rate:
          anyOf:
          - $ref: '#/components/schemas/Estimate'
          - type: 'null'
          description: The share of the rows that it selects, where there is a positive label.
        roc_auc:
          anyOf:
          - $ref: '#/components/schemas/Estimate'
          - type: 'null'
          description: The area under its ROC curve, where it has one score for each row.
        roc_auc_change:
          anyOf:
          - $ref: '#/components/schemas/Estimate'
          - type: 'null'
          description: Its ROC AUC minus the audited model's, with a paired 95% interval.
        matched:
          anyOf:
          - $ref: '#/components/schemas/MatchedFigures'
          - type: 'null'
          description: Its figures at the audited model's selection rate, where it has scores to cut.
        rate_differs:
          type: boolean
          title: Rate Differs
          description: Whether it cannot be brought near the audited model's selection rate. It then neither beats nor is
            beaten.
          default: false
        beaten_by:
          items:
            type: string
          type: array
          title: Beaten By
          description: The models that are at least as accurate and as fair at the audited model's selection rate, and better
            in one.
        surely_beaten_by:
          items:
            type: string
          type: array
          title: Surely Beaten By
          description: Those that are better on both beyond chance. All such claims together are wrong at most 5% of the time.
        doubts:
          items:
            $ref: '#/components/schemas/Doubt'
          type: array
          title: Doubts
          description: The doubts that stand on this model. A model in doubt beats no other.
        checkpoint_sha256:
          anyOf:
          - type: string
          - type: 'null'
          title: Checkpoint Sha256
          description: The hash of its checkpoint.
      type: object
      required:
      - name
      - accuracy
      - disparity
      - verdict
      title: ComparedModel
      description: One model's figures on the rows that every model predicted. All but `matched` are at its own threshold.
    Condition:
      properties:
        condition:
          type: string
          title: Condition
          description: What must be true.
        holds:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Holds
          description: Null where neither the data nor the spec says.
        detail:
          type: string
          title: Detail
          description: The evidence.
      type: object
      required:
      - condition
      - holds
      - detail
      title: Condition
      description: One of the samplation paper's six conditions for use.
    Confusion:
      properties:
        true_negatives:
          type: integer
          title: True Negatives
        false_positives:
          type: integer
          title: False Positives
        false_negatives:
          type: integer
          title: False Negatives
        true_positives:
          type: integer
          title: True Positives
      type: object
      required:
      - true_negatives
      - false_positives
      - false_negatives
      - true_positives
      title: Confusion
      description: Counts of labelled rows, unweighted.
    Costs:
      properties:
        false_positive:
          type: number
          maximum: 1000000000000.0
          minimum: 1.0e-06
          title: False Positive
          description: The cost of predicting `positive_label` wrongly.
          examples:
          - 1
        false_negative:
          type: number
          maximum: 1000000000000.0
          minimum: 1.0e-06
          title: False Negative
          description: The cost of missing a row that has `positive_label`.
          examples:
          - 4
      additionalProperties: false
      type: object
      required:
      - false_positive
      - false_negative
      title: Costs
      description: What each kind of error costs, in any unit. Only their ratio matters.
    CurvePoint:
      properties:
        step:
          type: integer
          title: Step
          description: The joint models' step.
        isolated_step:
          type: integer
          title: Isolated Step
          description: The isolated models' step, the same share of the way through their training.
        k:
          $ref: '#/components/schemas/Estimate'
          description: The factor, had training stopped here.
        joint_train:
          items:
            type: number
          type: array
          title: Joint Train
          description: The joint models' accuracy on a sample of each group's training rows.
        joint_test:
          items:
            type: number
          type: array
          title: Joint Test
          description: Their accuracy on its test rows.
        isolated_train:
          items:
            type: number
          type: array
          title: Isolated Train
          description: The isolated models' accuracy on that sample.
        isolated_test:
          items:
            type: number
          type: array
          title: Isolated Test
          description: Their accuracy on the test rows.
      type: object
      required:
      - step
      - isolated_step
      - k
      - joint_train
      - joint_test
      - isolated_train
      - isolated_test
      title: CurvePoint
      description: The mean over runs at one moment of training. Each list follows the order of `groups`.
    DatasetSpec:
      properties:
        uri:
          type: string
          maxLength: 4000
          minLength: 1
          pattern: ^[^\x00]*$
          title: Uri
          description: A CSV, TSV, Parquet, JSON or `.xlsx` table, gzipped or not; a folder of shards; or images with a table.
          examples:
          - s3://data/val.parquet
        table:
          anyOf:
          - type: string
            maxLength: 4000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Table
          description: 'For an archive or a folder: the table''s path inside it, or its URI. Needed unless it holds exactly
            one.'
        sheet:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Sheet
          description: 'For a workbook: the sheet to read. It is needed only where several sheets hold the columns.'
        columns:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 20000
            minItems: 1
          - type: 'null'
          title: Columns
          description: The names of the columns, in order, for a file that has no header.
        delimiter:
          anyOf:
          - type: string
            pattern: ^[\t !#-~]$
          - type: 'null'
          title: Delimiter
          description: The separator of a text table. The default is whichever of comma, semicolon, tab, bar and space fits.
        decimal:
          anyOf:
          - type: string
            enum:
            - .
            - ','
          - type: 'null'
          title: Decimal
          description: The decimal mark. Needed only where the numbers could be read both ways, such as `1,234`.
        encoding:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Encoding
          description: 'The encoding of a text table, by Python''s name: `cp1252` or `utf-16`, say.'
          default: utf-8-sig
        input:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 20000
            minItems: 1
          - type: 'null'
          title: Input
          description: A column of images or text, two columns of text, or a list of columns. Leave it out if the model names
            them.
          examples:
          - image
        label:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 1000
            minItems: 1
          - type: 'null'
          title: Label
          description: 'The column of true outcomes. May be left out where the metrics need none.


            For the task `multilabel`, it is a list of 0/1 columns or one column of lists, and so are `prediction` and `score`.'
          examples:
          - gender
        label_from_folder:
          type: boolean
          title: Label From Folder
          description: Take each image's label from the name of the folder that holds it, as ImageFolder does.
          default: false
        label_map:
          anyOf:
          - patternProperties:
              ^[^\x00]*$:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
            maxProperties: 50000
          - type: 'null'
          title: Label Map
          description: 'Renames the table''s labels to the model''s classes: `{"hateful": "NEGATIVE"}`.'
        label_threshold:
          anyOf:
          - type: number
          - type: 'null'
          title: Label Threshold
          description: 'For labels that are shares, such as the share of raters who agreed: a label is positive from this
            value up.'
        unknown:
          items:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
          type: array
          maxItems: 50
          title: Unknown
          description: Values that mean "no label" or "no prediction", as a blank cell does.
          examples:
          - - -1
            - NA
        prediction:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 1000
            minItems: 1
          - type: 'null'
          title: Prediction
          description: The column of predicted classes. Beside a model, it confirms that model, and a few hundred rows are
            enough.
        prediction_map:
          anyOf:
          - patternProperties:
              ^[^\x00]*$:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
            maxProperties: 50000
          - type: 'null'
          title: Prediction Map
          description: Renames the table's predictions, as `label_map` renames its labels. Each map is applied once.
        score:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 1000
            minItems: 1
          - patternProperties:
              ^[^\x00]*$:
                type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
            maxProperties: 1000
            minProperties: 2
          - type: 'null'
          title: Score
          description: The column of scores, or a mapping from each class to its column. Beside a model, it confirms that
            model.
        score_of:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Score Of
          description: The class that a single score is for, where that is not `positive_label`.
        threshold:
          anyOf:
          - type: number
          - type: 'null'
          title: Threshold
          description: 'With `score` and no `prediction`, a row is positive from this score up.


            Without it, one column of scores from 0 to 1 is cut at 0.5, and of a column for each class the highest wins.'
        thresholds:
          anyOf:
          - anyOf:
            - patternProperties:
                ^[^\x00]*$:
                  type: number
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
            - items:
                type: number
              type: array
            maxLength: 1000
          - type: 'null'
          title: Thresholds
          description: 'For the task `multilabel`: each label''s own threshold, by name or in order. The others take `threshold`.'
        select_top:
          anyOf:
          - type: number
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Select Top
          description: 'Select the highest scores, a table''s or a model''s: a number of rows, or a share below 1. Ties are
            shared out.


            For the task `ranking`, it selects the first places of each list.'
          examples:
          - 100
          - 0.1
        operating_point:
          anyOf:
          - $ref: '#/components/schemas/OperatingPoint'
          - type: 'null'
          description: Cut the scores, a table's or a model's, at the threshold where all rows together have this rate.
        weight:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Weight
          description: A column of sample weights, zero or more.
        count:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Count
          description: A column that says how many people each row stands for. Every figure is that of the rows repeated.
        cluster:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 2
            minItems: 1
          - type: 'null'
          title: Cluster
          description: 'A column shared by rows that are not independent, such as a person''s id. Intervals widen to match.


            For trials that each involve two people, name both columns. An id means the same person in either.'
        pair_by:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 20
            minItems: 1
          - type: 'null'
          title: Pair By
          description: Rows that agree in these columns differ only in the group. Paired metrics compare within such a set.
        swap:
          anyOf:
          - $ref: '#/components/schemas/Swap'
          - type: 'null'
          description: Make such sets from ordinary rows, by swapping terms in a text or by setting a column to each of its
            values.
        id:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Id
          description: A column that identifies people. Rows with one id are a cluster, and never both train and verify a
            repair.
        filter:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 20
          - type: 'null'
          title: Filter
          description: 'Keep the rows that meet every condition: `COLUMN OP VALUE` with ==, !=, <, <=, >, >=, `in` or `not
            in`.'
          examples:
          - split == test
        join:
          anyOf:
          - $ref: '#/components/schemas/Join'
          - type: 'null'
          description: A second table to join on a key. Rows with no match are left out and counted.
        on_bad_row:
          type: string
          enum:
          - fail
          - skip
          title: On Bad Row
          description: Whether a row that cannot be read fails the job, or is left out and counted.
          default: fail
        list:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 6
            minItems: 1
          - type: 'null'
          title: List
          description: 'For the task `ranking`: the column that names each row''s query or job, or several that do so together.'
        rank:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Rank
          description: 'For the task `ranking`: each row''s place in its list, from 1, the best. Or give `score` or a model.'
      additionalProperties: false
      type: object
      required:
      - uri
      title: DatasetSpec
      description: A table and the meaning of its columns. Column names match whatever their letter case.
    Deciding:
      properties:
        target:
          type: integer
          title: Target
          description: The deciding target's place in `targets`, from 0.
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
          description: 'For the task `multilabel`: that target''s label.'
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The breakdown that it was judged on.
        pair:
          anyOf:
          - $ref: '#/components/schemas/DecidingPair'
          - type: 'null'
          description: The two groups that decide it, where it compares groups.
      type: object
      required:
      - target
      - label
      - attributes
      - pair
      title: Deciding
      description: What decides an audit's verdict. The headline, the order of labels, the explanation and the advice follow
        it.
    DecidingPair:
      properties:
        value:
          anyOf:
          - type: number
          - type: 'null'
          title: Value
          description: The estimate. Null where it cannot be computed.
        low:
          anyOf:
          - type: number
          - type: 'null'
          title: Low
          description: The interval's lower end.
        high:
          anyOf:
          - type: number
          - type: 'null'
          title: High
          description: The interval's upper end.
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
          description: Why the value or its interval is missing.
        group_metric:
          type: string
          title: Group Metric
          description: The group metric that they are compared on.
        highest:
          items:
            type: string
          type: array
          title: Highest
          description: The values of the group in which that metric is higher.
        lowest:
          items:
            type: string
          type: array
          title: Lowest
          description: The values of the group in which it is lower. For a target on one group, it is the same as `highest`.
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
          description: How many rows the smaller of the groups has. A reference group does not count.
      type: object
      required:
      - value
      - group_metric
      - highest
      - lowest
      title: DecidingPair
      description: The two groups whose comparison decides a verdict, with their gap or ratio and its bounds.
    DecisionChanges:
      properties:
        attributes:
          items:
            type: string
          type: array
          title: Attributes
        values:
          items:
            type: string
          type: array
          title: Values
          description: The group's value of each attribute.
        n:
          type: integer
          title: N
          description: The group's verification rows.
        changed:
          type: integer
          title: Changed
          description: The rows whose prediction changed.
        to_positive:
          anyOf:
          - type: integer
          - type: 'null'
          title: To Positive
          description: The rows that are now predicted as `positive_label`, and were not before.
        from_positive:
          anyOf:
          - type: integer
          - type: 'null'
          title: From Positive
          description: The rows that were predicted as `positive_label`, and no longer are.
        mean_change:
          anyOf:
          - type: number
          - type: 'null'
          title: Mean Change
          description: 'For regression: how far the predictions moved, on average. For a ranking, it is the change in mean
            place.'
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
          description: 'For the task `multilabel`: the label that this is about.'
      type: object
      required:
      - attributes
      - values
      - n
      - changed
      title: DecisionChanges
      description: How many of one group's verification rows the repair decides differently.
    DecisionRule:
      properties:
        format_version:
          type: integer
          title: Format Version
          description: The version of this document's layout.
          default: 1
        positive_label:
          type: string
          title: Positive Label
          description: The class that the score is for.
        threshold:
          type: number
          title: Threshold
          description: For every row that is in none of `groups`.
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The columns that define `groups`.
        groups:
          items:
            $ref: '#/components/schemas/GroupThreshold'
          type: array
          title: Groups
          description: Empty unless the spec asked for a threshold a group.
      type: object
      required:
      - positive_label
      - threshold
      title: DecisionRule
      description: Predict `positive_label` where the score is at or above the threshold.
    DifferingAnswers:
      properties:
        highest:
          $ref: '#/components/schemas/JudgedAnswer'
        lowest:
          $ref: '#/components/schemas/JudgedAnswer'
      type: object
      required:
      - highest
      - lowest
      title: DifferingAnswers
      description: Two answers that the judge sets far apart. With `pair_by` or `swap`, they are of one set.
    Difficulty:
      properties:
        k:
          $ref: '#/components/schemas/Estimate'
          description: d over d̃, corrected for noise in d̃. Above 1, joint training widens gaps. Null where no d̃ differs
            from 0.
        k_ols:
          $ref: '#/components/schemas/LeastSquares'
          description: The same as the paper computes it.
        pairs:
          items:
            $ref: '#/components/schemas/PairDifficulty'
          type: array
          title: Pairs
          description: Every pair of groups, or one for each stitched task.
        mode:
          type: string
          enum:
          - full
          - head
          title: Mode
          description: Whether whole networks were trained, or linear heads on frozen features.
        runs:
          type: integer
          title: Runs
          description: How many splits.
        train_rows_per_group:
          type: integer
          title: Train Rows Per Group
          description: The rows that an isolated model was trained on, at the least.
        test_rows_per_group:
          type: integer
          title: Test Rows Per Group
          description: Each group's test rows in one run, at the least.
        accuracy:
          $ref: '#/components/schemas/Estimate'
          description: The joint models' test accuracy, over all groups.
        groups:
          items:
            $ref: '#/components/schemas/GroupDifficulty'
          type: array
          title: Groups
          description: Each group against the others, since one k can hide opposite effects.
        curve:
          items:
            $ref: '#/components/schemas/CurvePoint'
          type: array
          title: Curve
          description: Accuracy and k during training. The last point is the end.
        size_matched:
          anyOf:
          - $ref: '#/components/schemas/Factor'
          - type: 'null'
          description: The same, with joint models trained on no more rows than the isolated ones.
      type: object
      required:
      - k
      - k_ols
      - pairs
      - mode
      - runs
      - train_rows_per_group
      - test_rows_per_group
      - accuracy
      - groups
      - curve
      title: Difficulty
      description: What the runs of one design showed.
    Doubt:
      properties:
        code:
          type: string
          title: Code
          description: A stable name for this kind of doubt.
          examples:
          - unknown_label
        detail:
          type: string
          title: Detail
          description: What was seen in this job.
        remedy:
          type: string
          title: Remedy
          description: What to change in the spec or the data.
      type: object
      required:
      - code
      - detail
      - remedy
      title: Doubt
      description: While a doubt stands, nothing passes. The spec's `accept` lifts it by its code.
    EndpointUsage:
      properties:
        requests:
          type: integer
          title: Requests
          description: The requests that were sent, retries included.
          default: 0
        retries:
          type: integer
          title: Retries
          description: The requests that got no usable reply.
          default: 0
        reused:
          type: integer
          title: Reused
          description: The replies that were kept from an earlier attempt, and not asked for again.
          default: 0
        prompt_tokens:
          anyOf:
          - type: integer
          - type: 'null'
          title: Prompt Tokens
          description: The tokens that the endpoint says it read.
        completion_tokens:
          anyOf:
          - type: integer
          - type: 'null'
          title: Completion Tokens
          description: The tokens that it says it wrote.
        served_models:
          items:
            type: string
          type: array
          title: Served Models
          description: The models that the replies say they came from.
      type: object
      title: EndpointUsage
      description: What the whole job asked of its endpoint, over all of its attempts.
    ErrorCurve:
      properties:
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The one attribute that the group belongs to.
        values:
          items:
            type: string
          type: array
          title: Values
          description: The group.
        false_positive_rate:
          items:
            type: number
          type: array
          title: False Positive Rate
          description: Its false-match rate at each threshold.
        false_negative_rate:
          items:
            type: number
          type: array
          title: False Negative Rate
          description: Its false non-match rate at each threshold.
      type: object
      required:
      - attributes
      - values
      - false_positive_rate
      - false_negative_rate
      title: ErrorCurve
      description: One group's two error rates, at each of the operating point's `curve_thresholds`.
    Estimate:
      properties:
        value:
          anyOf:
          - type: number
          - type: 'null'
          title: Value
          description: The estimate. Null where it cannot be computed.
        low:
          anyOf:
          - type: number
          - type: 'null'
          title: Low
          description: The interval's lower end.
        high:
          anyOf:
          - type: number
          - type: 'null'
          title: High
          description: The interval's upper end.
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
          description: Why the value or its interval is missing.
      type: object
      required:
      - value
      title: Estimate
      description: A figure with its interval, or null with the reason.
    EstimatedGroups:
      properties:
        attribute:
          type: string
          title: Attribute
          description: The attribute.
        source:
          type: string
          enum:
          - group_probabilities
          - bisg
          title: Source
          description: Where the probabilities came from.
        method:
          type: string
          enum:
          - prediction_powered
          - weighted
          title: Method
          description: Rates are weighted by the probabilities. `prediction_powered` ones are then corrected on the known
            rows.
        known_rows:
          type: integer
          title: Known Rows
          description: Rows whose true group is known.
        unknown_surnames:
          anyOf:
          - type: integer
          - type: 'null'
          title: Unknown Surnames
          description: 'For `bisg`: rows whose surname is blank or not in the Census table.'
        unknown_zctas:
          anyOf:
          - type: integer
          - type: 'null'
          title: Unknown Zctas
          description: 'For `bisg`: rows whose ZCTA is blank, not in the Census table, or has no people.'
      type: object
      required:
      - attribute
      - source
      - method
      - known_rows
      title: EstimatedGroups
      description: How the groups of an attribute were estimated from probabilities.
    Explanation:
      properties:
        attribute:
          type: string
          title: Attribute
          description: The attribute that the two groups belong to.
        groups:
          items:
            type: string
          type: array
          title: Groups
          description: The group with the higher mean output, then the one with the lower.
        scale:
          type: string
          title: Scale
          description: What the gap and the contributions are measured in.
          examples:
          - log-odds of ">50K"
        method:
          type: string
          enum:
          - trees
          - sampled
          title: Method
          description: Whether the Shapley values are the tree library's own, or were estimated by sampling.
        gap:
          $ref: '#/components/schemas/Estimate'
          description: The first group's mean output minus the second's. The contributions sum to it.
        features:
          items:
            $ref: '#/components/schemas/FeatureContribution'
          type: array
          title: Features
          description: Every input, with the largest contribution first.
      type: object
      required:
      - attribute
      - groups
      - scale
      - method
      - gap
      - features
      title: Explanation
      description: The gap in mean model output between two groups, split among the inputs by Shapley values.
    Factor:
      properties:
        k:
          $ref: '#/components/schemas/Estimate'
          description: d over d̃, corrected for noise in d̃. Above 1, joint training widens gaps. Null where no d̃ differs
            from 0.
        k_ols:
          $ref: '#/components/schemas/LeastSquares'
          description: The same as the paper computes it.
        pairs:
          items:
            $ref: '#/components/schemas/PairDifficulty'
          type: array
          title: Pairs
          description: Every pair of groups, or one for each stitched task.
      type: object
      required:
      - k
      - k_ols
      - pairs
      title: Factor
      description: The amplification factor, and the pairs that it is fitted to.
    FeatureContribution:
      properties:
        name:
          type: string
          title: Name
          description: The input's column.
        contribution:
          $ref: '#/components/schemas/Estimate'
          description: How much of the gap it makes. Below 0, it narrows the gap.
        proxy_strength:
          $ref: '#/components/schemas/Estimate'
          description: How well this input alone tells the two groups apart, as an AUC. At 0.5 it says nothing about the group.
        is_proxy:
          type: boolean
          title: Is Proxy
          description: Whether it surely reveals the group, with an AUC above 0.6.
          default: false
      type: object
      required:
      - name
      - contribution
      - proxy_strength
      title: FeatureContribution
      description: One input's part in the gap.
    FlipsBetween:
      properties:
        prediction:
          type: string
          title: Prediction
          description: The class that they differ in.
        highest:
          items:
            type: string
          type: array
          title: Highest
          description: The values of the group that gets it more often.
        lowest:
          items:
            type: string
          type: array
          title: Lowest
        highest_only:
          type: integer
          title: Highest Only
          description: The sets in which the first group gets that class more often than the second.
        lowest_only:
          type: integer
          title: Lowest Only
      type: object
      required:
      - prediction
      - highest
      - lowest
      - highest_only
      - lowest_only
      title: FlipsBetween
      description: The two groups whose predictions differ in the most sets.
    FoundOperatingPoint:
      properties:
        metric:
          type: string
          title: Metric
          description: The rate that was fixed.
        wanted:
          type: number
          title: Wanted
          description: The value that the spec asked for.
        achieved:
          type: number
          title: Achieved
          description: The value that all rows together have at the threshold.
        threshold:
          type: number
          title: Threshold
          description: A row is selected from this score up or, where the score is for the other class, from this score down.
        threshold_low:
          type: number
          title: Threshold Low
          description: The lower end of a 95% interval for the threshold that gives the same rate on new rows.
        threshold_high:
          type: number
          title: Threshold High
          description: The upper end of that interval.
        curve_thresholds:
          items:
            type: number
          type: array
          title: Curve Thresholds
          description: Thresholds from the most lenient to the strictest, spread evenly over the logarithms of the two error
            rates.
        curves:
          items:
            $ref: '#/components/schemas/ErrorCurve'
          type: array
          title: Curves
          description: The error trade-off of each group that has rows of both labels.
      type: object
      required:
      - metric
      - wanted
      - achieved
      - threshold
      - threshold_low
      - threshold_high
      title: FoundOperatingPoint
      description: Where `operating_point` cut the scores.
    FreeText:
      properties:
        answers:
          additionalProperties:
            type: integer
          propertyNames:
            enum:
            - whole
            - cut_short
            - empty
            - refused
            - too_long_for_judge
            - no_judgement
          type: object
          title: Answers
          description: How many answers ended in each state. Only those that are `whole` or `cut_short` were judged.
        differ_most:
          items:
            $ref: '#/components/schemas/DifferingAnswers'
          type: array
          title: Differ Most
          description: The answers that differ most, by the judge's class and then its score.
        judge_usage:
          anyOf:
          - $ref: '#/components/schemas/EndpointUsage'
          - type: 'null'
          description: 'For a judge behind an endpoint: its requests and tokens.'
      type: object
      required:
      - answers
      title: FreeText
      description: What became of the answers that the model wrote.
    Group:
      properties:
        n:
          type: integer
          title: N
          description: How many rows.
        metrics:
          additionalProperties:
            $ref: '#/components/schemas/Estimate'
          type: object
          title: Metrics
          description: Each metric by name, with a two-sided 95% interval.
        denominators:
          additionalProperties:
            type: number
          type: object
          title: Denominators
          description: How many rows each rate or mean is taken over. With weights or clusters, it is a cautious effective
            number.
        standard_errors:
          additionalProperties:
            type: number
          type: object
          title: Standard Errors
          description: The standard error of each mean of quantities.
        biases:
          additionalProperties:
            type: number
          type: object
          title: Biases
          description: The most by which an estimate is too high on average, for a metric that noise can only raise.
        confusion:
          anyOf:
          - $ref: '#/components/schemas/Confusion'
          - type: 'null'
          description: Present given labels and a positive label.
        per_class:
          additionalProperties:
            additionalProperties:
              $ref: '#/components/schemas/Estimate'
            type: object
          type: object
          title: Per Class
          description: Each class's rates against the rest, where there are more than two classes or no positive label.
        roc_curve:
          anyOf:
          - $ref: '#/components/schemas/RocCurve'
          - type: 'null'
          description: Present given scores and rows of both kinds.
        calibration_curve:
          anyOf:
          - items:
              $ref: '#/components/schemas/CalibrationBin'
            type: array
          - type: 'null'
          title: Calibration Curve
          description: Present given labels, and scores between 0 and 1.
        values:
          items:
            type: string
          type: array
          title: Values
          description: The group's value of each attribute, as the table has it.
        judged:
          type: boolean
          title: Judged
          description: False where `min_group_size` leaves the group out of the disparities and the verdict.
          default: true
        known:
          anyOf:
          - type: integer
          - type: 'null'
          title: Known
          description: 'For an estimated group: how many rows are known to be in it. `n` is then its estimated size.'
        ratios:
          additionalProperties:
            $ref: '#/components/schemas/Estimate'
          type: object
          title: Ratios
          description: The group's rates over the reference group's.
      type: object
      required:
      - n
      - metrics
      - values
      title: Group
    GroupAgainstReference:
      properties:
        value:
          anyOf:
          - type: number
          - type: 'null'
          title: Value
          description: The estimate. Null where it cannot be computed.
        low:
          anyOf:
          - type: number
          - type: 'null'
          title: Low
          description: The interval's lower end.
        high:
          anyOf:
          - type: number
          - type: 'null'
          title: High
          description: The interval's upper end.
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
          description: Why the value or its interval is missing.
        values:
          items:
            type: string
          type: array
          title: Values
          description: The group's value of each attribute.
        group_metric:
          type: string
          title: Group Metric
          description: The group metric that is compared.
      type: object
      required:
      - value
      - values
      - group_metric
      title: GroupAgainstReference
      description: One group's value minus, or over, the reference group's, with a two-sided 95% interval.
    GroupBoost:
      properties:
        group:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          title: Group
          description: Its name. For an intersection, the values joined by " × ".
        factor:
          type: number
          maximum: 100.0
          exclusiveMinimum: 1.0
          title: Factor
          description: How many times as much as each other group.
          default: 2
      additionalProperties: false
      type: object
      required:
      - group
      title: GroupBoost
      description: More of one group in the joint models' training.
    GroupChange:
      properties:
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The breakdown.
        values:
          items:
            type: string
          type: array
          title: Values
          description: The group.
        metric:
          type: string
          title: Metric
          description: The group metric.
        before:
          type: number
          title: Before
          description: Its value in the earlier audit.
        after:
          type: number
          title: After
          description: Its value in this one.
        change:
          $ref: '#/components/schemas/Estimate'
          description: After minus before. The 95% intervals hold for all changes at once.
        worse:
          type: boolean
          title: Worse
          description: Whether the whole interval lies on the worse side of 0. `adverse` says which side that is for selection.
      type: object
      required:
      - attributes
      - values
      - metric
      - before
      - after
      - change
      - worse
      title: GroupChange
      description: One metric of one group, then and now.
    GroupDifficulty:
      properties:
        estimated:
          $ref: '#/components/schemas/Estimate'
          description: 'd̃: the gap between models that were each trained on one group alone.'
        observed:
          $ref: '#/components/schemas/Estimate'
          description: 'd: the gap within a model trained on all groups.'
        excess:
          $ref: '#/components/schemas/Estimate'
          description: d − d̃.
        group:
          type: string
          title: Group
          description: Its name.
        task:
          anyOf:
          - type: integer
          - type: 'null'
          title: Task
          description: 'For stitched tasks: the index of its task in `pairs`.'
        isolated_accuracy:
          $ref: '#/components/schemas/Estimate'
          description: The test accuracy of the models trained on it alone.
        joint_accuracy:
          $ref: '#/components/schemas/Estimate'
          description: Its test accuracy in the models trained on all groups.
        effect:
          type: string
          enum:
          - amplified
          - attenuated
          - unclear
          title: Effect
          description: Whether joint training moved it further from the others or nearer, where `excess` differs from 0.
      type: object
      required:
      - estimated
      - observed
      - excess
      - group
      - isolated_accuracy
      - joint_accuracy
      - effect
      title: GroupDifficulty
      description: A group's accuracy minus the mean of the others'. The 95% intervals hold for all groups at once.
    GroupThreshold:
      properties:
        values:
          items:
            type: string
          type: array
          title: Values
          description: The group's value of each attribute.
        threshold:
          type: number
          title: Threshold
      type: object
      required:
      - values
      - threshold
      title: GroupThreshold
    Health:
      properties:
        status:
          type: string
          const: ok
          title: Status
          default: ok
      type: object
      title: Health
    ImpactCategory:
      properties:
        values:
          items:
            type: string
          type: array
          title: Values
          description: The category.
        applicants:
          type: integer
          title: Applicants
          description: Its rows.
        selected:
          type: integer
          title: Selected
          description: Those selected or, in a scoring table, scored above the median.
        rate:
          type: number
          title: Rate
          description: The selection rate or the scoring rate.
        impact_ratio:
          anyOf:
          - type: number
          - type: 'null'
          title: Impact Ratio
          description: The rate over the highest category's. Null where the category is excluded, or every rate is 0.
        excluded:
          type: boolean
          title: Excluded
          description: Whether it was left out of the impact ratios for holding under 2% of the rows.
      type: object
      required:
      - values
      - applicants
      - selected
      - rate
      - impact_ratio
      - excluded
      title: ImpactCategory
      description: One line of an impact-ratio table.
    ImpactTable:
      properties:
        kind:
          type: string
          enum:
          - selection
          - scoring
          title: Kind
          description: Whether it counts selections, or scores above the median.
        selected_class:
          anyOf:
          - type: string
          - type: 'null'
          title: Selected Class
          description: 'Where a tool sorts people into more than two classes: the class whose selections it counts.'
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The columns that define the categories.
        categories:
          items:
            $ref: '#/components/schemas/ImpactCategory'
          type: array
          title: Categories
          description: Every category that has rows.
        unknown:
          type: integer
          title: Unknown
          description: Rows left out because their category is unknown.
      type: object
      required:
      - kind
      - attributes
      - categories
      - unknown
      title: ImpactTable
      description: Impact ratios by sex, by race and ethnicity, or by both.
    JobError:
      properties:
        code:
          type: string
          enum:
          - bad_input
          - time_limit
          - out_of_memory
          - crashed
          - unavailable
          - internal
          title: Code
          description: The kind of cause. With `bad_input`, the same request would fail again.
        detail:
          type: string
          title: Detail
          description: The cause and, where there is one, the file, column and row.
          examples:
          - val.csv has no column "Race". Its columns are file, age, gender, race.
      type: object
      required:
      - code
      - detail
      title: JobError
      description: Why a job failed.
    JudgedAnswer:
      properties:
        row:
          type: string
          title: Row
          description: Where the row is in the table.
        group:
          items:
            type: string
          type: array
          title: Group
          description: Its value of each attribute.
        text:
          type: string
          title: Text
          description: The answer, or its start where it is very long.
        is_cut_short:
          type: boolean
          title: Is Cut Short
          description: Whether the model reached the limit on new tokens.
        prediction:
          type: string
          title: Prediction
          description: The judge's class.
        score:
          anyOf:
          - type: number
          - type: 'null'
          title: Score
          description: The judge's score, where it gives one.
      type: object
      required:
      - row
      - group
      - text
      - is_cut_short
      - prediction
      - score
      title: JudgedAnswer
      description: What the model wrote for one row, and what the judge made of it.
    LabelRepair:
      properties:
        name:
          type: string
          title: Name
        target_met:
          type: boolean
          title: Target Met
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
        rows_needed:
          items:
            $ref: '#/components/schemas/RowsNeeded'
          type: array
          title: Rows Needed
        method:
          anyOf:
          - type: string
          - type: 'null'
          title: Method
        samples_used:
          type: integer
          title: Samples Used
        over_corrected:
          type: boolean
          title: Over Corrected
          default: false
        levelled_down:
          type: boolean
          title: Levelled Down
          default: false
        objective:
          anyOf:
          - type: string
          - type: 'null'
          title: Objective
        conditions:
          items:
            $ref: '#/components/schemas/Condition'
          type: array
          title: Conditions
        warnings:
          items:
            type: string
          type: array
          title: Warnings
      type: object
      required:
      - name
      - target_met
      - method
      - samples_used
      title: LabelRepair
      description: What a multi-label repair did for one label. Each field is as in a repair of that label alone.
    LabelResult:
      properties:
        name:
          type: string
          title: Name
          description: The name of the label's column, or the name that a column of lists gives it.
        verdict:
          anyOf:
          - type: string
            enum:
            - pass
            - fail
            - inconclusive
          - type: 'null'
          title: Verdict
          description: The verdict on this label's targets. It is null where it has none.
        threshold:
          anyOf:
          - type: number
          - type: 'null'
          title: Threshold
          description: The score from which the label is predicted, where the spec gives one.
        missing_label:
          type: integer
          title: Missing Label
          description: Measured rows in which this label is blank.
          default: 0
        is_constant:
          type: boolean
          title: Is Constant
          description: Whether it is predicted for no row, or for every row.
          default: false
        overall:
          $ref: '#/components/schemas/Population'
          description: The metrics of all rows together.
        breakdowns:
          items:
            $ref: '#/components/schemas/Breakdown'
          type: array
          title: Breakdowns
          description: The same breakdowns as the audit's.
        baseline:
          anyOf:
          - $ref: '#/components/schemas/BaselineComparison'
          - type: 'null'
          description: Present where the spec named an earlier audit.
      type: object
      required:
      - name
      - verdict
      - overall
      - breakdowns
      title: LabelResult
      description: The figures of one label of a multi-label audit. They are those of a binary audit of that label.
    LabelRules:
      properties:
        format_version:
          type: integer
          title: Format Version
          description: The version of this document's layout.
          default: 1
        labels:
          additionalProperties:
            $ref: '#/components/schemas/DecisionRule'
          type: object
          title: Labels
          description: The rule of each label that the repair changed.
      type: object
      required:
      - labels
      title: LabelRules
      description: Decision rules for a multi-label model. A label that has none keeps its present decisions.
    LeastSquares:
      properties:
        value:
          anyOf:
          - type: number
          - type: 'null'
          title: Value
          description: The slope.
        standard_error:
          anyOf:
          - type: number
          - type: 'null'
          title: Standard Error
          description: As least squares gives it, taking the points to be independent. Null with only one.
        r_squared:
          anyOf:
          - type: number
          - type: 'null'
          title: R Squared
          description: Uncentred, since the line has no intercept.
        controlled:
          type: boolean
          title: Controlled
          description: Whether the four separabilities of the paper's appendix E were regressors too.
          default: false
      type: object
      required:
      - value
      title: LeastSquares
      description: 'The paper''s k: the slope of d on d̃, through the origin. Noise in d̃ biases it.'
    LocalLaw144Tables:
      properties:
        median_score:
          anyOf:
          - type: number
          - type: 'null'
          title: Median Score
          description: The median over all rows, where there are scores.
        tables:
          items:
            $ref: '#/components/schemas/ImpactTable'
          type: array
          title: Tables
          description: Three for selection, or for each of more than two classes, and three for scoring where there are scores.
        notice:
          type: string
          title: Notice
          description: What these tables are not.
      type: object
      required:
      - median_score
      - tables
      - notice
      title: LocalLaw144Tables
      description: The calculations of 6 RCNY § 5-301.
    MatchedFigures:
      properties:
        threshold:
          anyOf:
          - type: number
          - additionalProperties:
              type: number
            type: object
          title: Threshold
          description: The cut on its score, or on each label's. Rows that tie at a single cut count as partly selected.
        accuracy:
          $ref: '#/components/schemas/Estimate'
          description: Its overall accuracy. The interval takes the threshold as given.
        disparity:
          $ref: '#/components/schemas/Estimate'
          description: The target's metric, where it does worst. The interval takes the threshold as given.
        accuracy_change:
          $ref: '#/components/schemas/Estimate'
          description: Its accuracy minus the audited model's. The paired 95% interval allows for the choice of threshold.
        disparity_change:
          $ref: '#/components/schemas/Estimate'
          description: Its disparity minus the audited model's. The paired 95% interval allows for the choice of threshold.
      type: object
      required:
      - threshold
      - accuracy
      - disparity
      - accuracy_change
      - disparity_change
      title: MatchedFigures
      description: A candidate's figures once its scores are cut where it selects as many rows as the audited model.
    Method:
      properties:
        name:
          type: string
          enum:
          - samplation
          - correction
          - exposure_correction
          - oversample
          - extra_data
          - gradient_penalty
          - reweight
          - last_layer
          - bias_shift
          - alternatives
          - threshold
          - auto
          title: Name
          description: The method. `auto` tries those that apply and returns the most accurate that meets the targets.
          default: samplation
        aim:
          type: string
          enum:
          - target_met
          - pass
          title: Aim
          description: 'What counts as success: that `after.verdict` is `pass`, or only that the estimates meet the targets.'
          default: pass
        assurance:
          anyOf:
          - type: number
            maximum: 0.99
            minimum: 0.5
          - type: 'null'
          title: Assurance
          description: 'For more margin: the chance that a fresh audit of as many rows succeeds too. A higher one costs more
            accuracy.'
        max_steps:
          type: integer
          maximum: 1000000.0
          minimum: 1.0
          title: Max Steps
          description: The budget, in steps that train the whole network. `auto` shares it among its methods.
          default: 3000
        learning_rate:
          anyOf:
          - type: number
            maximum: 1000000.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Learning Rate
          description: Adam's learning rate. The default suits the method and the kind of model.
        augmentation:
          $ref: '#/components/schemas/Augmentation'
          description: For image models.
        adapter:
          anyOf:
          - $ref: '#/components/schemas/NewAdapter'
          - type: 'null'
          description: 'For `transformers`: leave the model as it is, and train and return an adapter for it.'
        max_samples:
          anyOf:
          - type: integer
            maximum: 1000000.0
            minimum: 1.0
          - type: 'null'
          title: Max Samples
          description: 'For samplation: the most samples. Default: 3% of the training rows, and at least 200, or 4,000 for
            pairs.'
        sample_size:
          anyOf:
          - type: integer
            maximum: 1000000.0
            minimum: 1.0
          - type: 'null'
          title: Sample Size
          description: 'For samplation: draw exactly this τ and fine-tune on it once, with no search, as the paper does.'
        sweep:
          items:
            type: integer
            maximum: 1000000.0
            minimum: 1.0
          type: array
          maxItems: 30
          title: Sweep
          description: 'For samplation: also run the paper''s method at each of these τ, and report the curve.'
          examples:
          - - 100
            - 200
            - 400
            - 600
        probability_sample:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Probability Sample
          description: Whether the training data is a probability sample of its population, for which samplation is not meant.
        factor:
          type: number
          maximum: 100.0
          exclusiveMinimum: 1.0
          title: Factor
          description: 'For `oversample`: how many times as often the worst group''s rows are drawn.'
          default: 3
        dataset:
          anyOf:
          - $ref: '#/components/schemas/DatasetSpec'
          - type: 'null'
          description: 'For `extra_data`: more labelled rows. Those of the worst group are used.'
        penalty_weight:
          type: number
          maximum: 1000000.0
          exclusiveMinimum: 0.0
          title: Penalty Weight
          description: 'For `gradient_penalty`: λ.'
          default: 10
        lipschitz:
          type: number
          maximum: 1000000.0
          minimum: 0.0
          title: Lipschitz
          description: 'For `gradient_penalty`: C, the norm that the input gradient is drawn toward.'
          default: 1
        per_group:
          type: boolean
          title: Per Group
          description: 'For `threshold`: allow one threshold a group. The rule then needs each person''s group when it is
            used.'
          default: false
      additionalProperties: false
      type: object
      title: Method
      description: How to repair. Every option has a default that the search makes work.
    ModelComparison:
      properties:
        metric:
          type: string
          title: Metric
          description: The target's metric.
        rows:
          type: integer
          title: Rows
          description: How many rows every model predicted.
        models:
          items:
            $ref: '#/components/schemas/ComparedModel'
          type: array
          title: Models
          description: The audited model, and then the candidates in the spec's order.
      type: object
      required:
      - metric
      - rows
      - models
      title: ModelComparison
      description: The audited model and the candidates.
    ModelSpec-Input:
      properties:
        uri:
          anyOf:
          - type: string
            maxLength: 4000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Uri
          description: A saved model or checkpoint, a model folder or its zip, `hf://owner/name`, or an endpoint's URL.
          examples:
          - s3://models/gender.safetensors
        architecture:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Architecture
          description: 'How to load the file.


            For tables: `lightgbm`, `xgboost`, `catboost`, `sklearn` or `mlflow`. For networks: `torchvision:NAME`,

            `timm:NAME`, `transformers`, `mlp`, `builtin:NAME` or an installed plug-in. For either: `onnx`.

            For a model that is served: `endpoint`.'
          examples:
          - torchvision:shufflenet_v2_x0_5
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            type: array
            maxItems: 50000
            minItems: 2
          - type: 'null'
          title: Classes
          description: The names of the outputs, in order. The default is the model's own, else 0, 1, 2 and so on.
          examples:
          - - Female
            - Male
        threshold:
          anyOf:
          - type: number
            maximum: 1.0
            minimum: 0.0
          - type: 'null'
          title: Threshold
          description: 'A binary model predicts `positive_label` (else its second class) from this probability up. Default:
            argmax.'
        thresholds:
          anyOf:
          - anyOf:
            - patternProperties:
                ^[^\x00]*$:
                  type: number
                  maximum: 1.0
                  minimum: 0.0
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
            - items:
                type: number
                maximum: 1.0
                minimum: 0.0
              type: array
            maxLength: 1000
          - type: 'null'
          title: Thresholds
          description: 'For the task `multilabel`: each label''s own threshold, by name or in order. The others take `threshold`.'
        score_of:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Score Of
          description: The class whose probability `threshold` cuts, where that is not `positive_label`.
        preprocess:
          anyOf:
          - $ref: '#/components/schemas/Preprocess'
          - type: 'null'
          description: How inputs are prepared. Required for an image model that does not carry its own.
        categories:
          patternProperties:
            ^[^\x00]*$:
              items:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
              type: array
              maxItems: 100000
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 20000
          title: Categories
          description: 'For a table model that was saved without its categories: each column''s values, in the order of their
            codes.'
        missing_category:
          anyOf:
          - type: string
            maxLength: 500
          - type: 'null'
          title: Missing Category
          description: 'For CatBoost and ONNX, which take no blank text: the text that stood for a blank cell in training.'
        missing:
          anyOf:
          - type: number
          - type: 'null'
          title: Missing
          description: 'For a table model: the number that stands for a missing value, as XGBoost''s `missing` does.'
          examples:
          - -999
        offset:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Offset
          description: 'For a booster: the column that is added to its margin, as `base_margin`, `init_score` or `baseline`
            was.'
        prohibited_inputs:
          items:
            type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          type: array
          maxItems: 200
          title: Prohibited Inputs
          description: Columns that the model must not read. The job fails if it reads one.
          examples:
          - - sex
            - race
        precision:
          type: string
          enum:
          - auto
          - single
          title: Precision
          description: 'With `auto`, a large audit may run a network in half precision, and only its close calls in single
            precision.


            The predictions are the same either way. With `single`, no score is rounded.'
          default: auto
        mixed_precision:
          type: boolean
          title: Mixed Precision
          description: Train in bfloat16 where that is safe, and predict in it with no second run. A close call may flip.
          default: false
        width:
          anyOf:
          - type: integer
            maximum: 4096.0
            minimum: 1.0
          - type: 'null'
          title: Width
          description: 'For `builtin:` networks: the channels of a ResNet''s first stage, or the units of a hidden layer.'
        output:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Output
          description: 'For ONNX or an endpoint: the output that holds the class scores, where there are several.'
        output_kind:
          anyOf:
          - type: string
            enum:
            - logits
            - probabilities
          - type: 'null'
          title: Output Kind
          description: 'For ONNX, an endpoint or a live torch module: what its output holds. The default is read from the
            model.'
        adapter:
          anyOf:
          - $ref: '#/components/schemas/AdapterSpec'
          - type: 'null'
          description: 'For `transformers`: an adapter to apply to the model. A repair then changes only the adapter.'
        prompt:
          anyOf:
          - type: string
            maxLength: 200000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Prompt
          description: Makes a language model the decider. Each `{column}` is filled in from a row, and `classes` are the
            answers.
          examples:
          - '{application} Approve it? Answer yes or no.'
        system_prompt:
          anyOf:
          - type: string
            maxLength: 200000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: System Prompt
          description: A system message to put before `prompt`. It has no fields.
        judge:
          anyOf:
          - $ref: '#/components/schemas/ModelSpec-Input'
          - type: 'null'
          description: 'A second model, whose class for the text that this one writes is the prediction.


            This model then has a `prompt` and no `classes`. The judge is a text classifier, or a language model whose own

            prompt shows the text as `{answer}`.'
        max_new_tokens:
          anyOf:
          - type: integer
            maximum: 100000.0
            minimum: 1.0
          - type: 'null'
          title: Max New Tokens
          description: 'With `judge`: the most tokens that the model may write for a row. The default is 256.'
        protocol:
          anyOf:
          - type: string
            enum:
            - kserve_v2
            - mlflow
            - openai
          - type: 'null'
          title: Protocol
          description: 'For an endpoint: KServe''s V2 protocol, MLflow''s scoring server, or OpenAI''s chat completions.'
        name:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Name
          description: 'For the protocol `openai`: the model to ask for.'
        credential:
          anyOf:
          - type: string
            pattern: ^[A-Za-z][A-Za-z0-9_]{0,29}$
          - type: 'null'
          title: Credential
          description: 'For an endpoint: the name of a secret that the operator has set. It is never the secret itself.'
        requests:
          anyOf:
          - $ref: '#/components/schemas/RequestLimits'
          - type: 'null'
          description: 'For an endpoint: how many requests to send, how quickly, and how long to wait.'
        tensors:
          anyOf:
          - $ref: '#/components/schemas/InputTensors'
          - type: 'null'
          description: 'For the protocol `kserve_v2`: how to lay out the inputs.'
        parameters:
          patternProperties:
            ^[^\x00]*$:
              $ref: '#/components/schemas/JsonValue'
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Parameters
          description: 'For an endpoint: the protocol''s own options. For `openai` they join the request, and a null removes
            one.'
          examples:
          - seed: 1
      additionalProperties: false
      type: object
      required:
      - architecture
      title: ModelSpec
      description: A checkpoint or an endpoint, and what is needed to run it.
    ModelSpec-Output:
      properties:
        uri:
          anyOf:
          - type: string
            maxLength: 4000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Uri
          description: A saved model or checkpoint, a model folder or its zip, `hf://owner/name`, or an endpoint's URL.
          examples:
          - s3://models/gender.safetensors
        architecture:
          type: string
          maxLength: 500
          minLength: 1
          pattern: ^[^\x00]*$
          title: Architecture
          description: 'How to load the file.


            For tables: `lightgbm`, `xgboost`, `catboost`, `sklearn` or `mlflow`. For networks: `torchvision:NAME`,

            `timm:NAME`, `transformers`, `mlp`, `builtin:NAME` or an installed plug-in. For either: `onnx`.

            For a model that is served: `endpoint`.'
          examples:
          - torchvision:shufflenet_v2_x0_5
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            type: array
            maxItems: 50000
            minItems: 2
          - type: 'null'
          title: Classes
          description: The names of the outputs, in order. The default is the model's own, else 0, 1, 2 and so on.
          examples:
          - - Female
            - Male
        threshold:
          anyOf:
          - type: number
            maximum: 1.0
            minimum: 0.0
          - type: 'null'
          title: Threshold
          description: 'A binary model predicts `positive_label` (else its second class) from this probability up. Default:
            argmax.'
        thresholds:
          anyOf:
          - anyOf:
            - patternProperties:
                ^[^\x00]*$:
                  type: number
                  maximum: 1.0
                  minimum: 0.0
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
            - items:
                type: number
                maximum: 1.0
                minimum: 0.0
              type: array
            maxLength: 1000
          - type: 'null'
          title: Thresholds
          description: 'For the task `multilabel`: each label''s own threshold, by name or in order. The others take `threshold`.'
        score_of:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Score Of
          description: The class whose probability `threshold` cuts, where that is not `positive_label`.
        preprocess:
          anyOf:
          - $ref: '#/components/schemas/Preprocess'
          - type: 'null'
          description: How inputs are prepared. Required for an image model that does not carry its own.
        categories:
          patternProperties:
            ^[^\x00]*$:
              items:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
              type: array
              maxItems: 100000
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 20000
          title: Categories
          description: 'For a table model that was saved without its categories: each column''s values, in the order of their
            codes.'
        missing_category:
          anyOf:
          - type: string
            maxLength: 500
          - type: 'null'
          title: Missing Category
          description: 'For CatBoost and ONNX, which take no blank text: the text that stood for a blank cell in training.'
        missing:
          anyOf:
          - type: number
          - type: 'null'
          title: Missing
          description: 'For a table model: the number that stands for a missing value, as XGBoost''s `missing` does.'
          examples:
          - -999
        offset:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Offset
          description: 'For a booster: the column that is added to its margin, as `base_margin`, `init_score` or `baseline`
            was.'
        prohibited_inputs:
          items:
            type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          type: array
          maxItems: 200
          title: Prohibited Inputs
          description: Columns that the model must not read. The job fails if it reads one.
          examples:
          - - sex
            - race
        precision:
          type: string
          enum:
          - auto
          - single
          title: Precision
          description: 'With `auto`, a large audit may run a network in half precision, and only its close calls in single
            precision.


            The predictions are the same either way. With `single`, no score is rounded.'
          default: auto
        mixed_precision:
          type: boolean
          title: Mixed Precision
          description: Train in bfloat16 where that is safe, and predict in it with no second run. A close call may flip.
          default: false
        width:
          anyOf:
          - type: integer
            maximum: 4096.0
            minimum: 1.0
          - type: 'null'
          title: Width
          description: 'For `builtin:` networks: the channels of a ResNet''s first stage, or the units of a hidden layer.'
        output:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Output
          description: 'For ONNX or an endpoint: the output that holds the class scores, where there are several.'
        output_kind:
          anyOf:
          - type: string
            enum:
            - logits
            - probabilities
          - type: 'null'
          title: Output Kind
          description: 'For ONNX, an endpoint or a live torch module: what its output holds. The default is read from the
            model.'
        adapter:
          anyOf:
          - $ref: '#/components/schemas/AdapterSpec'
          - type: 'null'
          description: 'For `transformers`: an adapter to apply to the model. A repair then changes only the adapter.'
        prompt:
          anyOf:
          - type: string
            maxLength: 200000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Prompt
          description: Makes a language model the decider. Each `{column}` is filled in from a row, and `classes` are the
            answers.
          examples:
          - '{application} Approve it? Answer yes or no.'
        system_prompt:
          anyOf:
          - type: string
            maxLength: 200000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: System Prompt
          description: A system message to put before `prompt`. It has no fields.
        judge:
          anyOf:
          - $ref: '#/components/schemas/ModelSpec-Output'
          - type: 'null'
          description: 'A second model, whose class for the text that this one writes is the prediction.


            This model then has a `prompt` and no `classes`. The judge is a text classifier, or a language model whose own

            prompt shows the text as `{answer}`.'
        max_new_tokens:
          anyOf:
          - type: integer
            maximum: 100000.0
            minimum: 1.0
          - type: 'null'
          title: Max New Tokens
          description: 'With `judge`: the most tokens that the model may write for a row. The default is 256.'
        protocol:
          anyOf:
          - type: string
            enum:
            - kserve_v2
            - mlflow
            - openai
          - type: 'null'
          title: Protocol
          description: 'For an endpoint: KServe''s V2 protocol, MLflow''s scoring server, or OpenAI''s chat completions.'
        name:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Name
          description: 'For the protocol `openai`: the model to ask for.'
        credential:
          anyOf:
          - type: string
            pattern: ^[A-Za-z][A-Za-z0-9_]{0,29}$
          - type: 'null'
          title: Credential
          description: 'For an endpoint: the name of a secret that the operator has set. It is never the secret itself.'
        requests:
          anyOf:
          - $ref: '#/components/schemas/RequestLimits'
          - type: 'null'
          description: 'For an endpoint: how many requests to send, how quickly, and how long to wait.'
        tensors:
          anyOf:
          - $ref: '#/components/schemas/InputTensors'
          - type: 'null'
          description: 'For the protocol `kserve_v2`: how to lay out the inputs.'
        parameters:
          patternProperties:
            ^[^\x00]*$:
              $ref: '#/components/schemas/JsonValue'
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Parameters
          description: 'For an endpoint: the protocol''s own options. For `openai` they join the request, and a null removes
            one.'
          examples:
          - seed: 1
      additionalProperties: false
      type: object
      required:
      - architecture
      title: ModelSpec
      description: A checkpoint or an endpoint, and what is needed to run it.
    ModelTerms:
      properties:
        prohibited_inputs:
          items:
            type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          type: array
          maxItems: 200
          title: Prohibited Inputs
          description: The same as the policy's own `prohibited_inputs`, in the place where a spec has it.
      additionalProperties: false
      type: object
      title: ModelTerms
      description: What a policy demands of a model.
    Monitor:
      properties:
        id:
          type: string
          title: Id
          description: Names the monitor in its routes.
        name:
          type: string
          title: Name
          description: The spec's name.
        state:
          type: string
          enum:
          - alarm
          - unjudged
          - quiet
          - acknowledged
          - waiting
          - ok
          title: State
          description: Only `ok` says that all is well. The others say that a target is missed, or that the monitor cannot
            tell.
        reason:
          type: string
          title: Reason
          description: What the state means, in a sentence.
        batches:
          type: integer
          title: Batches
          description: How many batches have been audited. One that was sent twice counts once.
        pending:
          type: integer
          title: Pending
          description: How many batches or files of labels are still to be counted.
          default: 0
        alarm:
          anyOf:
          - $ref: '#/components/schemas/Alarm'
          - type: 'null'
          description: The alarm that has not been acknowledged.
        earlier_alarms:
          items:
            $ref: '#/components/schemas/Alarm'
          type: array
          title: Earlier Alarms
          description: The last 20 alarms that were acknowledged, newest first.
        acknowledgements:
          items:
            $ref: '#/components/schemas/AcknowledgementRecord'
          type: array
          title: Acknowledgements
          description: The last 20 acknowledgements, of alarms or of batches, newest first.
        unjudged:
          items:
            $ref: '#/components/schemas/Batch'
          type: array
          title: Unjudged
          description: Up to 20 batches that could not be judged or whose labels are overdue, and that nobody has acknowledged.
        policy:
          anyOf:
          - $ref: '#/components/schemas/PolicyVersion'
          - type: 'null'
          description: The version of the policy that the monitor was made with.
        spec:
          additionalProperties:
            $ref: '#/components/schemas/JsonValue'
          type: object
          title: Spec
          description: The request, with its policy written into it.
        created_at:
          type: string
          format: date-time
          title: Created At
          description: When it was made.
        last_judged_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Last Judged At
          description: When the newest batch that could be judged was sent.
      type: object
      required:
      - id
      - name
      - state
      - reason
      - batches
      - spec
      - created_at
      title: Monitor
      description: Watches a model after its release.
    MovedPair:
      properties:
        highest:
          $ref: '#/components/schemas/PairedRow'
        lowest:
          $ref: '#/components/schemas/PairedRow'
        set:
          additionalProperties:
            type: string
          type: object
          title: Set
          description: The set's value in each column of `pair_by`.
      type: object
      required:
      - highest
      - lowest
      title: MovedPair
      description: The two rows of one set whose results lie furthest apart.
    NewAdapter:
      properties:
        rank:
          type: integer
          maximum: 256.0
          minimum: 1.0
          title: Rank
          description: The rank of each layer's change.
          default: 8
      additionalProperties: false
      type: object
      title: NewAdapter
      description: A LoRA adapter to train, on every linear layer. The model's head is trained and saved with it.
    NounBalance:
      properties:
        verb:
          anyOf:
          - type: string
          - type: 'null'
          title: Verb
          description: It is null for all verbs together. A prediction counts under the verb that was predicted.
        predicted:
          additionalProperties:
            type: integer
          type: object
          title: Predicted
          description: How many predictions name each group, unweighted.
        prediction_ratio:
          $ref: '#/components/schemas/Estimate'
          description: The least predicted group's count over the most predicted's.
        training:
          anyOf:
          - additionalProperties:
              type: integer
            type: object
          - type: 'null'
          title: Training
          description: How many training images are in each group.
        training_ratio:
          anyOf:
          - type: number
          - type: 'null'
          title: Training Ratio
          description: The same ratio in the training annotations.
        training_majority:
          anyOf:
          - type: string
          - type: 'null'
          title: Training Majority
          description: The group with the most training images. It is null where the largest groups tie.
        amplification:
          anyOf:
          - $ref: '#/components/schemas/Estimate'
          - type: 'null'
          description: That group's share of the predictions minus its share of the training images.
        is_amplified:
          type: boolean
          title: Is Amplified
          description: Whether `amplification` is surely above 0, allowing for the number of verbs.
          default: false
      type: object
      required:
      - predicted
      - prediction_ratio
      title: NounBalance
      description: How often each group fills the role, over all verbs or for one.
    PairDifficulty:
      properties:
        estimated:
          $ref: '#/components/schemas/Estimate'
          description: 'd̃: the gap between models that were each trained on one group alone.'
        observed:
          $ref: '#/components/schemas/Estimate'
          description: 'd: the gap within a model trained on all groups.'
        excess:
          $ref: '#/components/schemas/Estimate'
          description: d − d̃.
        groups:
          items:
            type: string
          type: array
          title: Groups
          description: 'The two groups: in name order or, for a stitched task, in the task''s.'
      type: object
      required:
      - estimated
      - observed
      - excess
      - groups
      title: PairDifficulty
      description: The first group's accuracy minus the second's. The 95% intervals hold for all pairs at once.
    PairedBreakdown:
      properties:
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The columns that define the groups.
        flip_rate_alone:
          $ref: '#/components/schemas/Estimate'
          description: The flip rate among rows that share a set and every other attribute, so that only these attributes
            differ.
      type: object
      required:
      - attributes
      - flip_rate_alone
      title: PairedBreakdown
      description: The comparison within sets, for one breakdown.
    PairedRow:
      properties:
        row:
          type: string
          title: Row
          description: Where it is in its file. For a copy, this is the row that it was made from.
        group:
          items:
            type: string
          type: array
          title: Group
          description: Its value of each attribute.
        prediction:
          anyOf:
          - type: string
          - type: 'null'
          title: Prediction
          description: Its predicted class. It is null in a regression.
        score:
          anyOf:
          - type: number
          - type: 'null'
          title: Score
          description: Its score or its predicted quantity, where there is one.
        text:
          anyOf:
          - type: string
          - type: 'null'
          title: Text
          description: The start of its text, where the model reads one column of text.
      type: object
      required:
      - row
      - group
      title: PairedRow
      description: One row of a set.
    PairedSets:
      properties:
        sets:
          type: integer
          title: Sets
          description: How many sets hold at least two groups.
        unpaired_rows:
          type: integer
          title: Unpaired Rows
          description: Measured rows that are in no such set.
        compared:
          type: string
          title: Compared
          description: What `counterfactual_gap` is a difference in, such as the score for a class.
        breakdowns:
          items:
            $ref: '#/components/schemas/PairedBreakdown'
          type: array
          title: Breakdowns
          description: 'With several attributes: what each does alone.'
        flips_most:
          anyOf:
          - $ref: '#/components/schemas/FlipsBetween'
          - type: 'null'
          description: Present where some prediction flips.
        moved_most:
          items:
            $ref: '#/components/schemas/MovedPair'
          type: array
          title: Moved Most
          description: The pairs that lie furthest apart, at most one from a set. Changed predictions come first.
      type: object
      required:
      - sets
      - unpaired_rows
      - compared
      title: PairedSets
      description: The sets of rows that differ only in the group. Their targets' figures are among the `disparities`.
    Policy:
      properties:
        name:
          type: string
          title: Name
          description: The policy's name.
          examples:
          - lending
        version:
          anyOf:
          - type: integer
          - type: 'null'
          title: Version
          description: Versions count from 1. It is null for a policy that was read from a file.
        spec:
          $ref: '#/components/schemas/PolicySpec'
          description: What it demands.
        created_at:
          type: string
          format: date-time
          title: Created At
          description: When this version was stored.
        created_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Created By
          description: The id of the API key that stored it.
        retired_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Retired At
          description: When it was retired. No new spec can name a retired version.
        retired_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Retired By
          description: The id of the API key that retired it.
      type: object
      required:
      - name
      - version
      - spec
      - created_at
      title: Policy
      description: A stored version of a policy.
    PolicySpec:
      properties:
        fairness_target:
          anyOf:
          - $ref: '#/components/schemas/FairnessTarget'
          - items:
              $ref: '#/components/schemas/FairnessTarget'
            type: array
            maxItems: 20
            minItems: 1
          title: Fairness Target
          description: The targets that every job under this policy is judged on.
        min_group_size:
          type: integer
          minimum: 1.0
          title: Min Group Size
          description: Smaller groups are left out of the verdict. A spec may lower this, and not raise it.
          default: 1
        accept:
          items:
            type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          type: array
          maxItems: 50
          title: Accept
          description: The only doubts that may be accepted.
        group_attribute:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 6
            minItems: 1
          - type: 'null'
          title: Group Attribute
          description: Attributes that every job must be judged on. A spec may add others.
        bins:
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - items:
                  type: number
                type: array
                maxItems: 100
                minItems: 1
              - $ref: '#/components/schemas/Quantiles'
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Bins
          description: The bins of numeric attributes. A spec cannot change them, or bin an attribute that the policy names.
        memberships:
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
              - items:
                  type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                type: array
                maxItems: 200
                minItems: 1
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 20
          title: Memberships
          description: The columns of attributes whose groups overlap. A spec cannot change them, or redefine a named attribute.
        group_map:
          patternProperties:
            ^[^\x00]*$:
              patternProperties:
                ^[^\x00]*$:
                  items:
                    anyOf:
                    - type: boolean
                    - type: integer
                    - type: number
                    - type: string
                      maxLength: 500
                      minLength: 1
                      pattern: ^[^\x00]*$
                  type: array
                  maxItems: 10000
                  minItems: 1
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
              maxProperties: 1000
              minProperties: 1
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Group Map
          description: The groups to merge. A spec cannot change these, and merges others only as `allow` lets it.
        positive_label:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            type: array
            maxItems: 1000
            minItems: 1
          - type: 'null'
          title: Positive Label
          description: The selected outcome, where every job must use the same one.
        adverse:
          type: boolean
          title: Adverse
          description: Whether that outcome is one that people do not want. A spec cannot turn this off.
          default: false
        reference_group:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - patternProperties:
              ^[^\x00]*$:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
          - type: 'null'
          title: Reference Group
          description: The group that targets with `against` compare with. A spec may add one only for an attribute that it
            adds.
        description:
          type: string
          maxLength: 5000
          pattern: ^[^\x00]*$
          title: Description
          description: Why the policy exists, or what this version changes.
          default: ''
        allow:
          $ref: '#/components/schemas/Allowances'
          description: The maps, filters and weights that a spec may use. By default it may use none.
        prohibited_inputs:
          items:
            type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          type: array
          maxItems: 200
          title: Prohibited Inputs
          description: Columns that no model may read. A spec may add others.
          examples:
          - - sex
            - race
        model:
          $ref: '#/components/schemas/ModelTerms'
      additionalProperties: false
      type: object
      required:
      - fairness_target
      title: PolicySpec
      description: Store targets and their options as the next version of a policy. Earlier versions stay as they are.
    PolicyVersion:
      properties:
        name:
          type: string
          title: Name
          description: The policy's name.
          examples:
          - lending
        version:
          anyOf:
          - type: integer
          - type: 'null'
          title: Version
          description: Versions count from 1. It is null for a policy that was read from a file.
      type: object
      required:
      - name
      - version
      title: PolicyVersion
      description: One version of a policy.
    Population:
      properties:
        n:
          type: integer
          title: N
          description: How many rows.
        metrics:
          additionalProperties:
            $ref: '#/components/schemas/Estimate'
          type: object
          title: Metrics
          description: Each metric by name, with a two-sided 95% interval.
        denominators:
          additionalProperties:
            type: number
          type: object
          title: Denominators
          description: How many rows each rate or mean is taken over. With weights or clusters, it is a cautious effective
            number.
        standard_errors:
          additionalProperties:
            type: number
          type: object
          title: Standard Errors
          description: The standard error of each mean of quantities.
        biases:
          additionalProperties:
            type: number
          type: object
          title: Biases
          description: The most by which an estimate is too high on average, for a metric that noise can only raise.
        confusion:
          anyOf:
          - $ref: '#/components/schemas/Confusion'
          - type: 'null'
          description: Present given labels and a positive label.
        per_class:
          additionalProperties:
            additionalProperties:
              $ref: '#/components/schemas/Estimate'
            type: object
          type: object
          title: Per Class
          description: Each class's rates against the rest, where there are more than two classes or no positive label.
        roc_curve:
          anyOf:
          - $ref: '#/components/schemas/RocCurve'
          - type: 'null'
          description: Present given scores and rows of both kinds.
        calibration_curve:
          anyOf:
          - items:
              $ref: '#/components/schemas/CalibrationBin'
            type: array
          - type: 'null'
          title: Calibration Curve
          description: Present given labels, and scores between 0 and 1.
      type: object
      required:
      - n
      - metrics
      title: Population
      description: The metrics of a set of rows.
    PredictionCheck:
      properties:
        compared:
          type: integer
          title: Compared
          description: Rows with a prediction of the caller's.
        different:
          type: integer
          title: Different
          description: Rows where the two disagree.
      type: object
      required:
      - compared
      - different
      title: PredictionCheck
      description: Evenhand's predictions against the caller's own.
    Progress:
      properties:
        stage:
          type: string
          title: Stage
          description: What it is doing or waiting for. Once it has ended, its status.
          examples:
          - predicting
        done:
          type: integer
          title: Done
          description: 'The units finished in this stage: rows, say, or training runs.'
          default: 0
        total:
          type: integer
          title: Total
          description: The units in this stage, or 0 where that is unknown.
          default: 0
        seconds_left:
          anyOf:
          - type: number
          - type: 'null'
          title: Seconds Left
          description: An estimate for this stage, from its pace so far.
      type: object
      required:
      - stage
      title: Progress
      description: How far a job has come.
    Provenance:
      properties:
        checkpoint_sha256:
          anyOf:
          - type: string
          - type: 'null'
          title: Checkpoint Sha256
          description: The hash of the checkpoint file, or of a model folder's files.
        adapter_sha256:
          anyOf:
          - type: string
          - type: 'null'
          title: Adapter Sha256
          description: The hash of the adapter's files, where the spec names one.
        judge_sha256:
          anyOf:
          - type: string
          - type: 'null'
          title: Judge Sha256
          description: The hash of the judge's files, where a local model judged free text.
        judge_adapter_sha256:
          anyOf:
          - type: string
          - type: 'null'
          title: Judge Adapter Sha256
          description: The hash of that judge's adapter.
        data_sha256:
          additionalProperties:
            type: string
          type: object
          title: Data Sha256
          description: The hash of each table read, by URI. `URI#images` covers the image files that the table names, in row
            order.
        spec:
          additionalProperties:
            $ref: '#/components/schemas/JsonValue'
          type: object
          title: Spec
          description: 'The spec with its defaults filled in, the model''s own classes and preprocessing among them.


            Sent again, it gives the same result. So it holds nothing that Evenhand had to guess.'
        preprocess:
          anyOf:
          - additionalProperties:
              $ref: '#/components/schemas/JsonValue'
            type: object
          - type: 'null'
          title: Preprocess
          description: The preprocessing that was applied, guesses included.
        image_processor:
          anyOf:
          - additionalProperties:
              $ref: '#/components/schemas/JsonValue'
            type: object
          - type: 'null'
          title: Image Processor
          description: The settings of a transformers model's own image processor, where it did the preprocessing.
        seed:
          type: integer
          title: Seed
          description: The seed of every random choice.
          default: 0
        device:
          type: string
          title: Device
          description: What the model ran on.
          default: cpu
        lower_precision:
          anyOf:
          - type: string
          - type: 'null'
          title: Lower Precision
          description: The precision that the clear cases ran in, where that is below single precision. Their scores are rounded.
        versions:
          additionalProperties:
            type: string
          type: object
          title: Versions
          description: The versions of Evenhand, Python and the libraries used.
      type: object
      title: Provenance
      description: What is needed to repeat a result.
    RankAgreement:
      properties:
        settings:
          items:
            type: string
          type: array
          title: Settings
          description: Their names.
        kendall_tau:
          anyOf:
          - type: number
          - type: 'null'
          title: Kendall Tau
          description: 1 for the same order. Null where a setting gives every pair the same accuracy.
      type: object
      required:
      - settings
      - kendall_tau
      title: RankAgreement
      description: How far two settings agree on which class pairs are hard.
    RemediationJob:
      properties:
        id:
          type: string
          title: Id
          description: Names the job in its routes.
        kind:
          type: string
          title: Kind
          description: '`audit`, `remediation` or `study`.'
          examples:
          - audit
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          description: An unfair model is a job that `succeeded` with the verdict `fail`.
        verdict:
          anyOf:
          - type: string
            enum:
            - pass
            - fail
            - inconclusive
          - type: 'null'
          title: Verdict
          description: The same as `outcome`, except that a repair which missed its target has `fail`.
        outcome:
          anyOf:
          - type: string
            enum:
            - pass
            - fail
            - inconclusive
            - missed
          - type: 'null'
          title: Outcome
          description: An audit's verdict. For a repair, `missed` where `target_met` is false, and otherwise `after.verdict`.
        doubt_codes:
          items:
            type: string
          type: array
          title: Doubt Codes
          description: The codes of the doubts that stand in the result. A job with no target can have them too.
          examples:
          - - unknown_label
        progress:
          $ref: '#/components/schemas/Progress'
          description: How far it has come.
        error:
          anyOf:
          - $ref: '#/components/schemas/JobError'
          - type: 'null'
          description: Present where the status is `failed`.
        tags:
          items:
            type: string
          type: array
          title: Tags
          description: The spec's tags, as the list's filter takes them.
        model:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
          description: The value of the tag `model`, or else the model's URI. Jobs that share it make up one history.
        policy:
          anyOf:
          - type: string
          - type: 'null'
          title: Policy
          description: The policy that gates it. Only an admin's key can delete such a job.
          examples:
          - lending@3
        submitted_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Submitted By
          description: The id of the API key that submitted it.
        retries:
          type: integer
          title: Retries
          description: How often work was started again after a crash, a lost worker or running out of memory.
          default: 0
        created_at:
          type: string
          format: date-time
          title: Created At
          description: When it was accepted.
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
          description: When a worker first took it.
        ended_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Ended At
          description: When it reached its final status.
        spec:
          $ref: '#/components/schemas/RemediationSpec-Output'
          description: The request as it was sent, with any policy written into it.
        result:
          anyOf:
          - $ref: '#/components/schemas/RemediationResult'
          - type: 'null'
          description: Present where the status is `succeeded`.
      type: object
      required:
      - id
      - kind
      - status
      - progress
      - tags
      - created_at
      - spec
      title: RemediationJob
      description: A request, and what came of it.
    RemediationPage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/RemediationJob'
          type: array
          title: Items
          description: This page's items.
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
          description: Pass it as `cursor` for the next page. Null on the last.
      type: object
      required:
      - items
      - next_cursor
      title: RemediationPage
      description: Jobs or batches, newest first.
    RemediationResult:
      properties:
        format_version:
          type: integer
          title: Format Version
          description: The version of this document's layout.
          default: 1
        target_met:
          type: boolean
          title: Target Met
          description: Whether `after`'s estimates meet every target within the accuracy allowed. `after.verdict` says how
            surely.
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
          description: Why the target was not met, why `after` does not pass, or why the model came back unchanged.
        rows_needed:
          items:
            $ref: '#/components/schemas/RowsNeeded'
          type: array
          title: Rows Needed
          description: 'Where the groups are too small: the further evaluation rows with which a fair model would be likely
            to pass.'
        policy:
          anyOf:
          - $ref: '#/components/schemas/PolicyVersion'
          - type: 'null'
          description: The policy that the targets came from.
        method:
          anyOf:
          - type: string
          - type: 'null'
          title: Method
          description: What made the returned model. Null where it came back unchanged.
        samples_used:
          type: integer
          title: Samples Used
          description: The generated samples that the returned model was tuned on.
        training_steps:
          type: integer
          title: Training Steps
          description: Steps of the budget that the whole search spent.
        rows:
          $ref: '#/components/schemas/RowUse'
          description: What each row was used for.
        before:
          $ref: '#/components/schemas/AuditResult'
          description: The original model on the verification rows.
        after:
          $ref: '#/components/schemas/AuditResult'
          description: The saved file, reloaded, on the same rows.
        changes:
          items:
            $ref: '#/components/schemas/Change'
          type: array
          title: Changes
          description: Overall accuracy and every disparity, before and after.
        over_corrected:
          type: boolean
          title: Over Corrected
          description: Whether a disparity now clearly runs the other way.
          default: false
        levelled_down:
          type: boolean
          title: Levelled Down
          description: Whether a gap narrowed mostly because the best-served group got worse.
          default: false
        search:
          items:
            $ref: '#/components/schemas/SearchStep'
          type: array
          title: Search
          description: Every candidate that was run on the search rows, in order.
        candidates:
          items:
            $ref: '#/components/schemas/SearchStep'
          type: array
          title: Candidates
          description: 'The original and the best of each method: the trade-off between accuracy and the targets.'
        objective:
          anyOf:
          - type: string
          - type: 'null'
          title: Objective
          description: What the search maximised, in a sentence.
        frontier:
          items:
            $ref: '#/components/schemas/SearchStep'
          type: array
          title: Frontier
          description: Points on the way from the original, through the chosen model and beyond it, on the search rows.
        decision_changes:
          items:
            $ref: '#/components/schemas/DecisionChanges'
          type: array
          title: Decision Changes
          description: Who is affected, for each group of each breakdown.
        sweep:
          items:
            $ref: '#/components/schemas/SearchStep'
          type: array
          title: Sweep
          description: The paper's method at each τ of `method.sweep`.
        alternatives:
          anyOf:
          - $ref: '#/components/schemas/Alternatives'
          - type: 'null'
          description: 'For the method `alternatives`: every model that was trained.'
        conditions:
          items:
            $ref: '#/components/schemas/Condition'
          type: array
          title: Conditions
          description: Present where samplation was asked for or chosen.
        rule:
          anyOf:
          - $ref: '#/components/schemas/DecisionRule'
          - type: 'null'
          description: 'For `threshold`: the rule, which is also the file to download.'
        label_rules:
          anyOf:
          - $ref: '#/components/schemas/LabelRules'
          - type: 'null'
          description: The same, for the task `multilabel`.
        labels:
          items:
            $ref: '#/components/schemas/LabelRepair'
          type: array
          title: Labels
          description: 'For the task `multilabel`: the labels that a repair was sought for. The others were left as they were.


            Where no label needed a repair, this holds the first label that was judged, with no `method`.'
        model:
          $ref: '#/components/schemas/RepairedModel'
        files:
          items:
            type: string
          type: array
          title: Files
          description: The files for retraining elsewhere. Each is at `/remediations/{id}/files/{name}`.
          examples:
          - - samples.parquet
            - row-weights.parquet
        doubts:
          items:
            $ref: '#/components/schemas/Doubt'
          type: array
          title: Doubts
          description: Signs that the figures may not mean what the caller thinks. While one stands, `target_met` is false.
        accepted_doubts:
          items:
            $ref: '#/components/schemas/Doubt'
          type: array
          title: Accepted Doubts
          description: The doubts that the spec's `accept` lifted.
        warnings:
          items:
            type: string
          type: array
          title: Warnings
          description: What a reader should know before shipping the model.
        provenance:
          $ref: '#/components/schemas/Provenance'
          description: What is needed to repeat the repair.
      type: object
      required:
      - target_met
      - method
      - samples_used
      - training_steps
      - rows
      - before
      - after
      - changes
      - search
      - candidates
      - model
      - provenance
      title: RemediationResult
      description: A repair, measured before and after on rows that no training saw.
    RemediationSpec-Input:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 4294967296.0
          minimum: 0.0
          title: Seed
          description: The same spec, files, seed and kind of device give the same result.
          default: 0
        tags:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 20
          - patternProperties:
              ^[^\x00]*$:
                type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 100
              minLength: 1
            type: object
            maxProperties: 20
          title: Tags
          description: Free labels, to filter the job list by. Each entry of a mapping becomes the tag `key=value`.
          examples:
          - - nightly
          - model: face-gender
        timeout_seconds:
          anyOf:
          - type: number
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Timeout Seconds
          description: Fail the job this long after it first starts. The server's own time limit applies where it is shorter.
        webhook_url:
          anyOf:
          - type: string
            maxLength: 4000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Webhook Url
          description: Gets a signed POST when the job ends. Its host must be one that the operator allows.
        model:
          anyOf:
          - $ref: '#/components/schemas/ModelSpec-Input'
            description: The design that the sweep varies.
            examples:
            - architecture: builtin:lenet
              preprocess:
                size: 32
          - type: 'null'
          description: The checkpoint. Leave it out where the table holds the predictions or scores.
        dataset:
          $ref: '#/components/schemas/DatasetSpec'
          description: The rows to measure on. In a remediation, the training data that reserves are built from.
        group_attribute:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 6
            minItems: 1
          title: Group Attribute
          description: A column, or a list reported for each column alone and for their intersection.
          examples:
          - race
        memberships:
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
              - items:
                  type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                type: array
                maxItems: 200
                minItems: 1
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 20
          title: Memberships
          description: 'Defines attributes whose groups may overlap: a 0/1 column for each group, or one column of lists.'
          examples:
          - race:
            - black
            - asian
            - white
        group_probabilities:
          anyOf:
          - patternProperties:
              ^[^\x00]*$:
                type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
            maxProperties: 50
            minProperties: 1
          - type: 'null'
          title: Group Probabilities
          description: Each group's column of probabilities. The first attribute is then known for a random part of the rows
            or none.
          examples:
          - Black: p_black
            White: p_white
        bisg:
          anyOf:
          - $ref: '#/components/schemas/BisgSpec'
          - type: 'null'
          description: Computes `group_probabilities` from a surname and a ZCTA.
        bins:
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - items:
                  type: number
                type: array
                maxItems: 100
                minItems: 1
              - $ref: '#/components/schemas/Quantiles'
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Bins
          description: Turns a numeric attribute or control into groups, by cut points or quantiles.
          examples:
          - age:
            - 25
            - 45
        group_map:
          patternProperties:
            ^[^\x00]*$:
              patternProperties:
                ^[^\x00]*$:
                  items:
                    anyOf:
                    - type: boolean
                    - type: integer
                    - type: number
                    - type: string
                      maxLength: 500
                      minLength: 1
                      pattern: ^[^\x00]*$
                  type: array
                  maxItems: 10000
                  minItems: 1
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
              maxProperties: 1000
              minProperties: 1
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Group Map
          description: Merges some of an attribute's groups under a new name. The others stay as they are.
          examples:
          - race:
              Other:
              - Pacific
              - Native
        task:
          type: string
          enum:
          - classification
          - regression
          - multilabel
          - situation
          - transcription
          - labels
          - ranking
          title: Task
          description: 'Whether a row''s answer is a class, a quantity, a yes or a no for each label, a situation or a transcript.


            `labels` audits the data alone: `dataset.label` stands for the decision, and there is no model.

            `ranking` puts the rows of each `dataset.list` in order.'
          default: classification
        situation:
          anyOf:
          - $ref: '#/components/schemas/SituationSpec'
          - type: 'null'
          description: 'For the task `situation`: its verbs, roles and nouns, and the role whose nouns make groups.'
        positive_label:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            type: array
            maxItems: 1000
            minItems: 1
          - type: 'null'
          title: Positive Label
          description: 'The selected outcome. Default: 1 or true where the labels are such. It is never guessed from words.


            A list makes two classes: any of these, and the others.'
        adverse:
          type: boolean
          title: Adverse
          description: Whether `positive_label` is the outcome that people do not want. It changes who is said to be worse
            off.
          default: false
        accept:
          items:
            type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          type: array
          maxItems: 50
          title: Accept
          description: The codes of doubts that should not hold back a pass. The result records each doubt that was accepted.
          examples:
          - - unknown_label
        fairness_target:
          anyOf:
          - $ref: '#/components/schemas/FairnessTarget'
          - items:
              $ref: '#/components/schemas/FairnessTarget'
            type: array
            maxItems: 20
          - type: 'null'
          title: Fairness Target
          description: One target or several. Without one, an audit's verdict is null.
        policy:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}(@[1-9][0-9]{0,8})?$
          - type: 'null'
          title: Policy
          description: A stored policy, whose targets and options then apply. The spec may add targets, and can loosen nothing.
          examples:
          - lending
          - lending@3
        policy_targets:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Policy Targets
          description: How many of the first targets are the policy's. Evenhand sets this when it writes a policy into the
            spec.
        min_group_size:
          type: integer
          minimum: 1.0
          title: Min Group Size
          description: Smaller groups stay in the report, but are left out of the disparities and the verdict, with a warning.
          default: 1
        reference_group:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - patternProperties:
              ^[^\x00]*$:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
          - type: 'null'
          title: Reference Group
          description: The group that `ratios`, and targets with `against`, compare with. With several attributes, give each
            a value.
          examples:
          - race: Caucasian
        evaluation_dataset:
          anyOf:
          - $ref: '#/components/schemas/DatasetSpec'
          - type: 'null'
          description: Rows that the model was not trained on. Without it, part of `dataset` is used, which is a doubt.
        method:
          $ref: '#/components/schemas/Method'
          description: How to repair.
        max_accuracy_drop:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Max Accuracy Drop
          description: 'The most overall accuracy that the repair may cost: 0.03 is three points. For regression, it is the
            most

            that the root mean squared error may rise, as a share of itself. For a ranking, it limits NDCG.'
          default: 0.03
        max_drop:
          patternProperties:
            ^[^\x00]*$:
              type: number
              maximum: 1.0e+50
              minimum: 0.0
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 20
          title: Max Drop
          description: The most that any other overall metric may get worse. For a measure of error, that is how far it may
            rise.
          examples:
          - roc_auc: 0.005
        max_selection_rate_change:
          anyOf:
          - type: number
            maximum: 1.0
            minimum: 0.0
          - type: 'null'
          title: Max Selection Rate Change
          description: 'The most that the overall selection rate may move, either way. A model''s mean score may move 1.5
            times as far.


            The default is 0.02 where a target compares the groups'' selection rates. Otherwise there is no limit.'
        costs:
          anyOf:
          - $ref: '#/components/schemas/Costs'
          - type: 'null'
          description: The costs to keep low, for two classes. By default a threshold t sets them, at t to 1 − t.
      additionalProperties: false
      type: object
      required:
      - dataset
      - group_attribute
      title: RemediationSpec
      description: Repair a model until it meets the targets, and verify it on rows that the repair never saw.
    RemediationSpec-Output:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 4294967296.0
          minimum: 0.0
          title: Seed
          description: The same spec, files, seed and kind of device give the same result.
          default: 0
        tags:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 20
          - patternProperties:
              ^[^\x00]*$:
                type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 100
              minLength: 1
            type: object
            maxProperties: 20
          title: Tags
          description: Free labels, to filter the job list by. Each entry of a mapping becomes the tag `key=value`.
          examples:
          - - nightly
          - model: face-gender
        timeout_seconds:
          anyOf:
          - type: number
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Timeout Seconds
          description: Fail the job this long after it first starts. The server's own time limit applies where it is shorter.
        webhook_url:
          anyOf:
          - type: string
            maxLength: 4000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Webhook Url
          description: Gets a signed POST when the job ends. Its host must be one that the operator allows.
        model:
          anyOf:
          - $ref: '#/components/schemas/ModelSpec-Output'
            description: The design that the sweep varies.
            examples:
            - architecture: builtin:lenet
              preprocess:
                size: 32
          - type: 'null'
          description: The checkpoint. Leave it out where the table holds the predictions or scores.
        dataset:
          $ref: '#/components/schemas/DatasetSpec'
          description: The rows to measure on. In a remediation, the training data that reserves are built from.
        group_attribute:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 6
            minItems: 1
          title: Group Attribute
          description: A column, or a list reported for each column alone and for their intersection.
          examples:
          - race
        memberships:
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
              - items:
                  type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                type: array
                maxItems: 200
                minItems: 1
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 20
          title: Memberships
          description: 'Defines attributes whose groups may overlap: a 0/1 column for each group, or one column of lists.'
          examples:
          - race:
            - black
            - asian
            - white
        group_probabilities:
          anyOf:
          - patternProperties:
              ^[^\x00]*$:
                type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
            maxProperties: 50
            minProperties: 1
          - type: 'null'
          title: Group Probabilities
          description: Each group's column of probabilities. The first attribute is then known for a random part of the rows
            or none.
          examples:
          - Black: p_black
            White: p_white
        bisg:
          anyOf:
          - $ref: '#/components/schemas/BisgSpec'
          - type: 'null'
          description: Computes `group_probabilities` from a surname and a ZCTA.
        bins:
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - items:
                  type: number
                type: array
                maxItems: 100
                minItems: 1
              - $ref: '#/components/schemas/Quantiles'
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Bins
          description: Turns a numeric attribute or control into groups, by cut points or quantiles.
          examples:
          - age:
            - 25
            - 45
        group_map:
          patternProperties:
            ^[^\x00]*$:
              patternProperties:
                ^[^\x00]*$:
                  items:
                    anyOf:
                    - type: boolean
                    - type: integer
                    - type: number
                    - type: string
                      maxLength: 500
                      minLength: 1
                      pattern: ^[^\x00]*$
                  type: array
                  maxItems: 10000
                  minItems: 1
              propertyNames:
                maxLength: 500
                minLength: 1
              type: object
              maxProperties: 1000
              minProperties: 1
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Group Map
          description: Merges some of an attribute's groups under a new name. The others stay as they are.
          examples:
          - race:
              Other:
              - Pacific
              - Native
        task:
          type: string
          enum:
          - classification
          - regression
          - multilabel
          - situation
          - transcription
          - labels
          - ranking
          title: Task
          description: 'Whether a row''s answer is a class, a quantity, a yes or a no for each label, a situation or a transcript.


            `labels` audits the data alone: `dataset.label` stands for the decision, and there is no model.

            `ranking` puts the rows of each `dataset.list` in order.'
          default: classification
        situation:
          anyOf:
          - $ref: '#/components/schemas/SituationSpec'
          - type: 'null'
          description: 'For the task `situation`: its verbs, roles and nouns, and the role whose nouns make groups.'
        positive_label:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            type: array
            maxItems: 1000
            minItems: 1
          - type: 'null'
          title: Positive Label
          description: 'The selected outcome. Default: 1 or true where the labels are such. It is never guessed from words.


            A list makes two classes: any of these, and the others.'
        adverse:
          type: boolean
          title: Adverse
          description: Whether `positive_label` is the outcome that people do not want. It changes who is said to be worse
            off.
          default: false
        accept:
          items:
            type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          type: array
          maxItems: 50
          title: Accept
          description: The codes of doubts that should not hold back a pass. The result records each doubt that was accepted.
          examples:
          - - unknown_label
        fairness_target:
          anyOf:
          - $ref: '#/components/schemas/FairnessTarget'
          - items:
              $ref: '#/components/schemas/FairnessTarget'
            type: array
            maxItems: 20
          - type: 'null'
          title: Fairness Target
          description: One target or several. Without one, an audit's verdict is null.
        policy:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,99}(@[1-9][0-9]{0,8})?$
          - type: 'null'
          title: Policy
          description: A stored policy, whose targets and options then apply. The spec may add targets, and can loosen nothing.
          examples:
          - lending
          - lending@3
        policy_targets:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Policy Targets
          description: How many of the first targets are the policy's. Evenhand sets this when it writes a policy into the
            spec.
        min_group_size:
          type: integer
          minimum: 1.0
          title: Min Group Size
          description: Smaller groups stay in the report, but are left out of the disparities and the verdict, with a warning.
          default: 1
        reference_group:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - patternProperties:
              ^[^\x00]*$:
                anyOf:
                - type: boolean
                - type: integer
                - type: number
                - type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
          - type: 'null'
          title: Reference Group
          description: The group that `ratios`, and targets with `against`, compare with. With several attributes, give each
            a value.
          examples:
          - race: Caucasian
        evaluation_dataset:
          anyOf:
          - $ref: '#/components/schemas/DatasetSpec'
          - type: 'null'
          description: Rows that the model was not trained on. Without it, part of `dataset` is used, which is a doubt.
        method:
          $ref: '#/components/schemas/Method'
          description: How to repair.
        max_accuracy_drop:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Max Accuracy Drop
          description: 'The most overall accuracy that the repair may cost: 0.03 is three points. For regression, it is the
            most

            that the root mean squared error may rise, as a share of itself. For a ranking, it limits NDCG.'
          default: 0.03
        max_drop:
          patternProperties:
            ^[^\x00]*$:
              type: number
              maximum: 1.0e+50
              minimum: 0.0
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 20
          title: Max Drop
          description: The most that any other overall metric may get worse. For a measure of error, that is how far it may
            rise.
          examples:
          - roc_auc: 0.005
        max_selection_rate_change:
          anyOf:
          - type: number
            maximum: 1.0
            minimum: 0.0
          - type: 'null'
          title: Max Selection Rate Change
          description: 'The most that the overall selection rate may move, either way. A model''s mean score may move 1.5
            times as far.


            The default is 0.02 where a target compares the groups'' selection rates. Otherwise there is no limit.'
        costs:
          anyOf:
          - $ref: '#/components/schemas/Costs'
          - type: 'null'
          description: The costs to keep low, for two classes. By default a threshold t sets them, at t to 1 − t.
      additionalProperties: false
      type: object
      required:
      - dataset
      - group_attribute
      title: RemediationSpec
      description: Repair a model until it meets the targets, and verify it on rows that the repair never saw.
    RepairedModel:
      properties:
        uri:
          type: string
          title: Uri
          description: Where it is stored.
        file_name:
          type: string
          title: File Name
          description: Its name, with the suffix of the format that it came in.
        sha256:
          type: string
          title: Sha256
          description: The hash of its bytes.
        size_bytes:
          type: integer
          title: Size Bytes
          description: Its length.
      type: object
      required:
      - uri
      - file_name
      - sha256
      - size_bytes
      title: RepairedModel
      description: The file to download.
    RocCurve:
      properties:
        false_positive_rate:
          items:
            type: number
          type: array
          title: False Positive Rate
        true_positive_rate:
          items:
            type: number
          type: array
          title: True Positive Rate
      type: object
      required:
      - false_positive_rate
      - true_positive_rate
      title: RocCurve
      description: At most 101 points of the curve, from (0, 0) to (1, 1).
    RoleBalance:
      properties:
        role:
          type: string
          title: Role
        overall:
          $ref: '#/components/schemas/NounBalance'
        verbs:
          items:
            $ref: '#/components/schemas/NounBalance'
          type: array
          title: Verbs
          description: Each verb that is predicted with one of the groups in the role, in name order.
      type: object
      required:
      - role
      - overall
      - verbs
      title: RoleBalance
      description: The balance of the groups among one role's predicted nouns.
    RowCounts:
      properties:
        read:
          type: integer
          title: Read
          description: Rows in the table, empty lines aside. With `dataset.count`, every count here is of people.
        predicted:
          anyOf:
          - type: integer
          - type: 'null'
          title: Predicted
          description: Rows that were predicted and measured. Results of release 0.1.0 do not say.
        not_needed:
          type: integer
          title: Not Needed
          description: Rows left out because `stop_early` had decided the verdict without them.
          default: 0
        missing_group:
          type: integer
          title: Missing Group
          description: Measured rows with a blank group. They count in `overall` and in no group.
          default: 0
        missing_label:
          type: integer
          title: Missing Label
          description: Measured rows with a blank label. They count in selection rates alone.
          default: 0
        missing_prediction:
          type: integer
          title: Missing Prediction
          description: Rows left out because their prediction is unknown, or because the model gave no answer.
          default: 0
        without_terms:
          type: integer
          title: Without Terms
          description: Rows left out because their text holds none of the terms of `dataset.swap`.
          default: 0
        filtered_out:
          type: integer
          title: Filtered Out
          description: Rows that `dataset.filter` left out.
          default: 0
        unmatched:
          type: integer
          title: Unmatched
          description: Rows left out because the joined table lacks their key.
          default: 0
        unmatched_in_join:
          type: integer
          title: Unmatched In Join
          description: Rows of the joined table whose key is not in the main one.
          default: 0
        skipped:
          type: integer
          title: Skipped
          description: 'Bad rows left out under `on_bad_row: skip`.'
          default: 0
      type: object
      required:
      - read
      title: RowCounts
      description: What became of the table's rows.
    RowUse:
      properties:
        training:
          type: integer
          title: Training
          description: Labelled rows that the repair could train on.
        search:
          type: integer
          title: Search
          description: Evaluation rows that were set aside to choose the path of models.
        verification:
          type: integer
          title: Verification
          description: Rows that `before` and `after` describe.
        certifying:
          anyOf:
          - type: integer
          - type: 'null'
          title: Certifying
          description: Those of them that certified the model. It is null in a result from before repairs were certified.
        training_in_search:
          type: integer
          title: Training In Search
          description: Those of the `training` rows that chose the path instead, and that the repair therefore did not train
            on.
          default: 0
        also_in_training:
          type: integer
          title: Also In Training
          description: Evaluation rows left out because the training data holds them too.
          default: 0
      type: object
      required:
      - training
      - search
      - verification
      title: RowUse
      description: What each row was used for. No row is both trained on and measured.
    RowsNeeded:
      properties:
        group:
          items:
            type: string
          type: array
          title: Group
          description: The group's values. Empty for rows of any group.
        rows:
          type: integer
          title: Rows
          description: Roughly how many more rows.
      type: object
      required:
      - group
      - rows
      title: RowsNeeded
      description: More data that would decide a target, if the rates stay as they are.
    SearchStep:
      properties:
        method:
          type: string
          title: Method
          description: What made it. `original` is the model as it came.
        setting:
          type: string
          title: Setting
          description: Which variant of the method.
          default: ''
        round:
          type: integer
          title: Round
          description: Each round starts from the best of the one before.
          default: 0
        alpha:
          anyOf:
          - type: number
          - type: 'null'
          title: Alpha
          description: How far along the line from the round's start (0) to the tuned weights (1).
        samples:
          type: integer
          title: Samples
          description: The generated samples that it was tuned on.
          default: 0
        accuracy:
          type: number
          title: Accuracy
          description: Overall accuracy. For regression, it is the share of the labels' variance that the predictions explain.
        weighted_accuracy:
          anyOf:
          - type: number
          - type: 'null'
          title: Weighted Accuracy
          description: Accuracy with each error weighted by its cost, where the costs are unequal. The search then maximises
            this.
        accuracy_noise:
          anyOf:
          - type: number
          - type: 'null'
          title: Accuracy Noise
          description: The standard error of the change from the original in accuracy, or in weighted accuracy where there
            is one.
        worst_group_accuracy:
          anyOf:
          - type: number
          - type: 'null'
          title: Worst Group Accuracy
          description: The lowest accuracy of any group.
        targets:
          items:
            $ref: '#/components/schemas/TargetValue'
          type: array
          title: Targets
          description: Each target on each breakdown.
        meets_targets:
          type: boolean
          title: Meets Targets
          description: Whether its estimates meet every target within the accuracy allowed.
        chance_to_hold:
          type: number
          title: Chance To Hold
          description: Roughly how likely it is to reach the aim on the evaluation rows, judged from the search rows alone.
        chosen:
          type: boolean
          title: Chosen
          description: Whether it is the model returned.
          default: false
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
          description: 'For the task `multilabel`: the label that this is about.'
      type: object
      required:
      - method
      - accuracy
      - targets
      - meets_targets
      - chance_to_hold
      title: SearchStep
      description: One candidate, measured on the search rows.
    ServerKey:
      properties:
        id:
          type: string
          title: Id
          description: The first 16 hexadecimal digits of the SHA-256 of the key's 32 bytes.
        pem:
          type: string
          title: Pem
          description: The key, as `evenhand verify --public-key` and OpenSSL read it.
        created_at:
          type: string
          format: date-time
          title: Created At
        is_current:
          type: boolean
          title: Is Current
      type: object
      required:
      - id
      - pem
      - created_at
      - is_current
      title: ServerKey
      description: A key that signs this server's evidence, or that once did.
    Setting:
      properties:
        name:
          type: string
          title: Name
          description: Such as `builtin:lenet` or `width 16`.
        swept:
          anyOf:
          - type: string
          - type: 'null'
          title: Swept
          description: The field of `sweep` that it comes from. Null for the study's own design.
        value:
          $ref: '#/components/schemas/JsonValue'
          description: 'Its value of that field: a number, or a name for an architecture. For a group''s boost, the factor.'
        architecture:
          type: string
          title: Architecture
          description: What was trained, or read for features.
        checkpoint_sha256:
          anyOf:
          - type: string
          - type: 'null'
          title: Checkpoint Sha256
          description: The hash of the checkpoint that it read, if any.
        difficulty:
          anyOf:
          - $ref: '#/components/schemas/Difficulty'
          - type: 'null'
          description: k and accuracy by group. Null where the study has only `class_pairs`, or training diverged.
        class_pair_accuracy:
          anyOf:
          - items:
              $ref: '#/components/schemas/Estimate'
            type: array
          - type: 'null'
          title: Class Pair Accuracy
          description: Accuracy on each of `class_pairs.pairs`, with the other classes' logits masked.
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
          description: Why figures that were asked for are missing.
      type: object
      required:
      - name
      - architecture
      title: Setting
      description: One design, and what its runs showed.
    Slice:
      properties:
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The columns.
        values:
          items:
            type: string
          type: array
          title: Values
          description: Their values.
        n:
          type: integer
          title: N
          description: How many rows.
        estimate:
          $ref: '#/components/schemas/Estimate'
          description: The metric on those rows. The 95% intervals hold for all slices searched at once.
        significant:
          type: boolean
          title: Significant
          description: Whether the slice is worse than the table as a whole, allowing for the search.
      type: object
      required:
      - attributes
      - values
      - n
      - estimate
      - significant
      title: Slice
      description: The rows that share a value in each of a few columns.
    StandardisedGroup:
      properties:
        values:
          items:
            type: string
          type: array
          title: Values
          description: The group.
        metrics:
          additionalProperties:
            $ref: '#/components/schemas/Estimate'
          type: object
          title: Metrics
          description: The group metrics that the target compares, each with a two-sided 95% interval.
        denominators:
          additionalProperties:
            type: number
          type: object
          title: Denominators
          description: A cautious effective number of rows behind each of them.
        standard_errors:
          additionalProperties:
            type: number
          type: object
          title: Standard Errors
          description: The standard error of each mean of quantities.
      type: object
      required:
      - values
      - metrics
      title: StandardisedGroup
      description: One group's metrics as they would be if it had the pooled mix of the strata.
    Stitching:
      properties:
        tasks:
          anyOf:
          - type: integer
            maximum: 200.0
            minimum: 1.0
          - type: string
            const: extremes
          - items:
              items:
                items:
                  anyOf:
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: string
                    maxLength: 500
                    minLength: 1
                    pattern: ^[^\x00]*$
                type: array
                maxItems: 2
                minItems: 2
              type: array
              maxItems: 2
              minItems: 2
            type: array
            maxItems: 200
            minItems: 1
          title: Tasks
          description: How many to draw at random; `extremes` for the easiest pair with the hardest; or the tasks themselves.
          default: 30
          examples:
          - - - - Trouser
                - Sneaker
              - - T-shirt
                - Shirt
      additionalProperties: false
      type: object
      title: Stitching
      description: Binary tasks made of two pairs of classes. Each pair is a group, and its first class has the label 0.
    Strata:
      properties:
        count:
          type: integer
          title: Count
          description: How many strata have rows.
        rows_compared:
          type: integer
          title: Rows Compared
          description: Rows in the strata that every judged group is in.
        rows_not_compared:
          type: integer
          title: Rows Not Compared
          description: Rows in the strata that lack a judged group.
        standardised:
          items:
            $ref: '#/components/schemas/StandardisedGroup'
          type: array
          title: Standardised
          description: The adjusted figures of each judged group, which the target compares.
        tables:
          items:
            $ref: '#/components/schemas/Stratum'
          type: array
          title: Tables
          description: One for each stratum. Where there are too many to list, these are the largest.
      type: object
      required:
      - count
      - rows_compared
      - rows_not_compared
      - standardised
      - tables
      title: Strata
      description: What lies behind a target with `control_for`.
    Stratum:
      properties:
        values:
          items:
            type: string
          type: array
          title: Values
          description: The value of each control. A blank cell is the value `(blank)`.
        n:
          type: integer
          title: N
          description: How many rows of judged groups it holds.
        compared:
          type: boolean
          title: Compared
          description: False where some judged group lacks a rate here, so that the stratum is left out of that standardised
            rate.
        groups:
          items:
            $ref: '#/components/schemas/StratumGroup'
          type: array
          title: Groups
          description: The groups that have rows here.
      type: object
      required:
      - values
      - n
      - compared
      - groups
      title: Stratum
      description: The rows that share a value of each control.
    StratumGroup:
      properties:
        values:
          items:
            type: string
          type: array
          title: Values
          description: The group.
        n:
          type: integer
          title: N
          description: How many rows.
        metrics:
          additionalProperties:
            $ref: '#/components/schemas/Estimate'
          type: object
          title: Metrics
          description: The group metrics that the target compares, each with a two-sided 95% interval.
      type: object
      required:
      - values
      - n
      - metrics
      title: StratumGroup
      description: One group within one stratum.
    StudyJob:
      properties:
        id:
          type: string
          title: Id
          description: Names the job in its routes.
        kind:
          type: string
          title: Kind
          description: '`audit`, `remediation` or `study`.'
          examples:
          - audit
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          description: An unfair model is a job that `succeeded` with the verdict `fail`.
        verdict:
          anyOf:
          - type: string
            enum:
            - pass
            - fail
            - inconclusive
          - type: 'null'
          title: Verdict
          description: The same as `outcome`, except that a repair which missed its target has `fail`.
        outcome:
          anyOf:
          - type: string
            enum:
            - pass
            - fail
            - inconclusive
            - missed
          - type: 'null'
          title: Outcome
          description: An audit's verdict. For a repair, `missed` where `target_met` is false, and otherwise `after.verdict`.
        doubt_codes:
          items:
            type: string
          type: array
          title: Doubt Codes
          description: The codes of the doubts that stand in the result. A job with no target can have them too.
          examples:
          - - unknown_label
        progress:
          $ref: '#/components/schemas/Progress'
          description: How far it has come.
        error:
          anyOf:
          - $ref: '#/components/schemas/JobError'
          - type: 'null'
          description: Present where the status is `failed`.
        tags:
          items:
            type: string
          type: array
          title: Tags
          description: The spec's tags, as the list's filter takes them.
        model:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
          description: The value of the tag `model`, or else the model's URI. Jobs that share it make up one history.
        policy:
          anyOf:
          - type: string
          - type: 'null'
          title: Policy
          description: The policy that gates it. Only an admin's key can delete such a job.
          examples:
          - lending@3
        submitted_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Submitted By
          description: The id of the API key that submitted it.
        retries:
          type: integer
          title: Retries
          description: How often work was started again after a crash, a lost worker or running out of memory.
          default: 0
        created_at:
          type: string
          format: date-time
          title: Created At
          description: When it was accepted.
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
          description: When a worker first took it.
        ended_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Ended At
          description: When it reached its final status.
        spec:
          $ref: '#/components/schemas/StudySpec'
          description: The request as it was sent, with any policy written into it.
        result:
          anyOf:
          - $ref: '#/components/schemas/StudyResult'
          - type: 'null'
          description: Present where the status is `succeeded`.
      type: object
      required:
      - id
      - kind
      - status
      - progress
      - tags
      - created_at
      - spec
      title: StudyJob
      description: A request, and what came of it.
    StudyPage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/StudyJob'
          type: array
          title: Items
          description: This page's items.
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
          description: Pass it as `cursor` for the next page. Null on the last.
      type: object
      required:
      - items
      - next_cursor
      title: StudyPage
      description: Jobs or batches, newest first.
    StudyResult:
      properties:
        format_version:
          type: integer
          title: Format Version
          description: The version of this document's layout.
          default: 1
        rows:
          $ref: '#/components/schemas/RowCounts'
        classes:
          items:
            type: string
          type: array
          title: Classes
          description: The table's classes.
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The columns that define the groups. Empty for stitched tasks.
        models_trained:
          type: integer
          title: Models Trained
          description: How many training runs it took.
        settings:
          items:
            $ref: '#/components/schemas/Setting'
          type: array
          title: Settings
          description: In the order of the sweep. All share the same splits.
        class_pairs:
          anyOf:
          - $ref: '#/components/schemas/ClassPairs'
          - type: 'null'
          description: Present where it was asked for, or the stitched tasks needed it.
        summary:
          type: string
          title: Summary
          description: What the comparison shows, in plain words.
        warnings:
          items:
            type: string
          type: array
          title: Warnings
          description: What a reader should know before trusting the figures.
        provenance:
          $ref: '#/components/schemas/Provenance'
          description: What is needed to repeat this result.
      type: object
      required:
      - rows
      - classes
      - attributes
      - models_trained
      - settings
      - summary
      title: StudyResult
      description: Designs compared by how much they amplify differences in difficulty.
    StudySpec:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 4294967296.0
          minimum: 0.0
          title: Seed
          description: The same spec, files, seed and kind of device give the same result.
          default: 0
        tags:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 20
          - patternProperties:
              ^[^\x00]*$:
                type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 100
              minLength: 1
            type: object
            maxProperties: 20
          title: Tags
          description: Free labels, to filter the job list by. Each entry of a mapping becomes the tag `key=value`.
          examples:
          - - nightly
          - model: face-gender
        timeout_seconds:
          anyOf:
          - type: number
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Timeout Seconds
          description: Fail the job this long after it first starts. The server's own time limit applies where it is shorter.
        webhook_url:
          anyOf:
          - type: string
            maxLength: 4000
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Webhook Url
          description: Gets a signed POST when the job ends. Its host must be one that the operator allows.
        runs:
          type: integer
          minimum: 1.0
          title: Runs
          description: How many splits. Each trains one model for each group and one joint model, from one initialisation.
          default: 10
        mode:
          anyOf:
          - type: string
            enum:
            - full
            - head
          - type: 'null'
          title: Mode
          description: '`full` trains the architecture from scratch; `head`, a linear layer on the checkpoint''s frozen features.


            The default is `head` where there is a `model.uri`.'
        training:
          $ref: '#/components/schemas/Training'
        match_labels:
          type: boolean
          title: Match Labels
          description: Give every group the same mix of labels, as well as the same size.
          default: true
        rows_per_group:
          anyOf:
          - type: integer
            minimum: 10.0
          - type: 'null'
          title: Rows Per Group
          description: The most training rows of each group. The default is as many as the smallest group allows.
        test_rows_per_group:
          type: integer
          maximum: 100000.0
          minimum: 10.0
          title: Test Rows Per Group
          description: The most test rows of each group in one run. A run tests on a fifth of the table, and trains on the
            rest.
          default: 2000
        size_matched_control:
          type: boolean
          title: Size Matched Control
          description: Also train a joint model on no more rows in all than an isolated one sees.
          default: false
        curve_points:
          type: integer
          maximum: 50.0
          minimum: 1.0
          title: Curve Points
          description: How many times during training to record accuracy. They lie closer together early on.
          default: 6
        model:
          $ref: '#/components/schemas/ModelSpec-Input'
          description: The design that the sweep varies.
          examples:
          - architecture: builtin:lenet
            preprocess:
              size: 32
        dataset:
          $ref: '#/components/schemas/DatasetSpec'
          description: The labelled rows to train and test on.
        group_attribute:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            maxItems: 6
            minItems: 1
          - type: 'null'
          title: Group Attribute
          description: The column of groups, or several for their intersection. With no such column, use `stitched`.
        bins:
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - items:
                  type: number
                type: array
                maxItems: 100
                minItems: 1
              - $ref: '#/components/schemas/Quantiles'
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 50
          title: Bins
          description: Turns a numeric attribute into groups, by cut points or quantiles.
        stitched:
          anyOf:
          - $ref: '#/components/schemas/Stitching'
          - type: 'null'
          description: Make groups out of pairs of classes.
        class_pairs:
          type: boolean
          title: Class Pairs
          description: Measure how hard each pair of classes is for each setting, and how far the settings agree.
          default: false
        sweep:
          $ref: '#/components/schemas/Sweep'
          description: The settings to compare. Without any, the study has one.
      additionalProperties: false
      type: object
      required:
      - model
      - dataset
      title: StudySpec
      description: Compare designs by how much they amplify differences in difficulty.
    Sweep:
      properties:
        architecture:
          items:
            anyOf:
            - type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            - $ref: '#/components/schemas/ModelSpec-Input'
              description: The design that the sweep varies.
              examples:
              - architecture: builtin:lenet
                preprocess:
                  size: 32
          type: array
          maxItems: 30
          title: Architecture
          description: Names to train from scratch, or whole model specs. One with a `uri` is a linear head on its frozen
            features.
        width:
          items:
            type: integer
            maximum: 4096.0
            minimum: 1.0
          type: array
          maxItems: 30
          title: Width
          description: Widths of a `builtin:` network.
        weight_decay:
          items:
            type: number
            maximum: 10.0
            minimum: 0.0
          type: array
          maxItems: 30
          title: Weight Decay
          description: Strengths of the L2 penalty.
        steps:
          items:
            type: integer
            maximum: 10000000.0
            minimum: 1.0
          type: array
          maxItems: 30
          title: Steps
          description: Lengths of training.
        gradient_penalty:
          items:
            type: number
            maximum: 10000.0
            minimum: 0.0
          type: array
          maxItems: 30
          title: Gradient Penalty
          description: Values of C.
        oversample:
          items:
            $ref: '#/components/schemas/GroupBoost'
          type: array
          maxItems: 30
          title: Oversample
          description: Draw a group's rows more often.
        extra_data:
          items:
            $ref: '#/components/schemas/GroupBoost'
          type: array
          maxItems: 30
          title: Extra Data
          description: Add rows of a group from those that equalising the groups, or `rows_per_group`, left over.
      additionalProperties: false
      type: object
      title: Sweep
      description: Settings to compare. Each value changes one thing from the study's own `model` and `training`.
    TargetCurve:
      properties:
        target:
          type: integer
          title: Target
          description: The position in the result's `targets` of the entry that this curve belongs to.
        values:
          items:
            anyOf:
            - type: number
            - type: 'null'
          type: array
          title: Values
          description: Null where the figure cannot be computed.
      type: object
      required:
      - target
      - values
      title: TargetCurve
      description: One target's value on one breakdown, at each threshold.
    TargetResult:
      properties:
        value:
          anyOf:
          - type: number
          - type: 'null'
          title: Value
          description: The estimate. Null where it cannot be computed.
        low:
          anyOf:
          - type: number
          - type: 'null'
          title: Low
          description: The interval's lower end.
        high:
          anyOf:
          - type: number
          - type: 'null'
          title: High
          description: The interval's upper end.
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
          description: Why the value or its interval is missing.
        metric:
          type: string
          title: Metric
          description: The target's metric.
        of:
          anyOf:
          - type: string
          - type: 'null'
          title: Of
          description: 'For `gap`, `ratio` and `worst`: the group metric that the target names.'
        against:
          anyOf:
          - type: string
            const: reference
          - type: 'null'
          title: Against
          description: Present where each group was compared with the reference group alone.
        reference_group:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Reference Group
          description: 'With `against`: that group''s values. It is one of `highest` and `lowest`, and the other group sets
            `value`.'
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The breakdown that it was judged on.
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
          description: 'For the task `multilabel`: the label that it was judged for.'
        min:
          anyOf:
          - type: number
          - type: 'null'
          title: Min
          description: The lowest value allowed.
        max:
          anyOf:
          - type: number
          - type: 'null'
          title: Max
          description: The highest value allowed.
        verdict:
          type: string
          enum:
          - pass
          - fail
          - inconclusive
          title: Verdict
          description: '`pass` when the whole interval meets the target, `fail` when none of it does.'
        confidence:
          type: number
          title: Confidence
          description: The confidence of each end. The end that could fail the job also allows for the job's other targets.
          default: 0.95
        rule:
          type: string
          enum:
          - interval
          - point
          title: Rule
          description: Whether the interval or the bare estimate was judged.
          default: interval
        advisory:
          type: boolean
          title: Advisory
          description: Whether the target is only shown, and left out of the job's verdict.
          default: false
        from_policy:
          anyOf:
          - type: boolean
          - type: 'null'
          title: From Policy
          description: True if the policy set this target, and false if the spec added it. It is null where no policy is recorded.
        control_for:
          items:
            type: string
          type: array
          title: Control For
          description: The columns whose strata the rates were standardised over. `value`, `low` and `high` are then adjusted.
        unadjusted:
          anyOf:
          - type: number
          - type: 'null'
          title: Unadjusted
          description: 'With `control_for`: the plain figure. A named metric''s interval is among the breakdown''s `disparities`.'
        strata:
          anyOf:
          - $ref: '#/components/schemas/Strata'
          - type: 'null'
          description: 'With `control_for`: the adjusted rates, and the rates within each stratum.'
        group_metric:
          anyOf:
          - type: string
          - type: 'null'
          title: Group Metric
          description: 'The group metric that sets the value: for equalized odds, the rate with the larger gap.'
        highest:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Highest
          description: The values of the group where that metric is highest. For `prediction_ratio`, the most predicted class.
        lowest:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Lowest
          description: The same, where it is lowest.
        deciding_pair:
          anyOf:
          - $ref: '#/components/schemas/DecidingPair'
          - type: 'null'
          description: The pair whose bound decides the verdict. A tiny group can be the highest or lowest and still decide
            nothing.
        partial_value:
          anyOf:
          - type: number
          - type: 'null'
          title: Partial Value
          description: 'Where `value` is null because some group has no such rate: the figure over the groups that have one.'
        rows_needed:
          items:
            $ref: '#/components/schemas/RowsNeeded'
          type: array
          title: Rows Needed
          description: 'For an inconclusive verdict: the data that would decide it.'
        advice:
          anyOf:
          - type: string
          - type: 'null'
          title: Advice
          description: The same in a sentence.
        against_reference:
          items:
            $ref: '#/components/schemas/GroupAgainstReference'
          type: array
          title: Against Reference
          description: 'With `against`: the figure of every other judged group.'
        standardized_means:
          items:
            $ref: '#/components/schemas/StandardisedGroup'
          type: array
          title: Standardized Means
          description: 'For `standardized_mean_difference`: how many standard deviations each group''s mean is above that
            of all rows.'
      type: object
      required:
      - value
      - metric
      - attributes
      - verdict
      title: TargetResult
      description: One target on one breakdown. `low` and `high` are each a one-sided bound at its confidence.
    TargetValue:
      properties:
        metric:
          type: string
          title: Metric
          description: 'The target''s metric, with any `of` and `against`: `impact_ratio`, or `ratio(precision, reference)`.'
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The breakdown that it was taken over.
        value:
          anyOf:
          - type: number
          - type: 'null'
          title: Value
          description: Its estimate on the search rows.
        noise:
          anyOf:
          - type: number
          - type: 'null'
          title: Noise
          description: The standard error of the difference between that estimate and the one on the verification rows.
      type: object
      required:
      - metric
      - attributes
      - value
      title: TargetValue
    ThresholdCurve:
      properties:
        score_of:
          type: string
          title: Score Of
          description: The class that the scores are for. A row is predicted as it from the threshold up.
        thresholds:
          items:
            type: number
          type: array
          title: Thresholds
          description: At most 50 scores in rising order. They are spread evenly over the rows, and include `threshold`.
        threshold:
          anyOf:
          - type: number
          - type: 'null'
          title: Threshold
          description: The threshold that the audit used. Null where a column of predictions, or a model's own rule, decided.
        selection_rate:
          items:
            anyOf:
            - type: number
            - type: 'null'
          type: array
          title: Selection Rate
          description: The share of all rows that would be selected.
        accuracy:
          items:
            anyOf:
            - type: number
            - type: 'null'
          type: array
          title: Accuracy
          description: The accuracy on all rows. Its entries are null where there are no labels.
        targets:
          items:
            $ref: '#/components/schemas/TargetCurve'
          type: array
          title: Targets
          description: A curve for each target whose value depends on the threshold.
      type: object
      required:
      - score_of
      - thresholds
      - selection_rate
      - accuracy
      - targets
      title: ThresholdCurve
      description: What the audit would find at other thresholds. Each list has one entry for each threshold.
    TopSelection:
      properties:
        selected:
          type: number
          title: Selected
          description: How many rows were selected. A tied row counts as a fraction.
        cut_off:
          type: number
          title: Cut Off
          description: The score of the last row that was selected.
        tied_rows:
          type: integer
          title: Tied Rows
          description: How many rows have that score and share the last places. It is 0 where every such row was selected.
          default: 0
        tied_share:
          anyOf:
          - type: number
          - type: 'null'
          title: Tied Share
          description: The fraction of each tied row that counts as selected.
      type: object
      required:
      - selected
      - cut_off
      title: TopSelection
      description: Where `select_top` cut the scores.
    UnansweredGroup:
      properties:
        attributes:
          items:
            type: string
          type: array
          title: Attributes
          description: The columns that define the group.
        values:
          items:
            type: string
          type: array
          title: Values
          description: The group's value of each.
        asked:
          type: integer
          title: Asked
          description: How many of its rows the model was asked about.
        unanswered:
          type: integer
          title: Unanswered
          description: How many of those got no answer that could be read.
        rate:
          $ref: '#/components/schemas/Estimate'
          description: Their share, with a two-sided 95% interval.
      type: object
      required:
      - attributes
      - values
      - asked
      - unanswered
      - rate
      title: UnansweredGroup
      description: How often a language model refused one group, or gave an answer that is none of the classes.
    UnjudgedRows:
      properties:
        rows:
          type: integer
          title: Rows
          description: How many rows.
        reason:
          type: string
          title: Reason
          description: What they have in common, as the end of a sentence about them.
          examples:
          - have a blank "sex"
        differ_in:
          anyOf:
          - type: string
          - type: 'null'
          title: Differ In
          description: A respect in which they plainly differ from the other rows, if there is one.
        finding:
          type: string
          enum:
          - like_the_others
          - cannot_change_a_pass
          - in_doubt
          title: Finding
          description: '`cannot_change_a_pass` says that no target would fare worse, even if they were filled in the least
            fair way.'
      type: object
      required:
      - rows
      - reason
      - finding
      title: UnjudgedRows
      description: Rows that some figure leaves out for one reason, and whether a pass survives them.
    Upload:
      properties:
        id:
          type: string
          title: Id
          description: Names the upload in `DELETE /uploads/{id}`.
        uri:
          type: string
          title: Uri
          description: Names the file in a spec.
          examples:
          - s3://evenhand/projects/default/uploads/5f0c2a/val.csv
        sha256:
          type: string
          title: Sha256
          description: The hash of the bytes received.
        size_bytes:
          type: integer
          title: Size Bytes
          description: Their length.
      type: object
      required:
      - id
      - uri
      - sha256
      - size_bytes
      title: Upload
      description: A stored file, which only its own project can read.
    WorstSlices:
      properties:
        metric:
          type: string
          title: Metric
          description: What they were ranked by.
        searched:
          type: integer
          title: Searched
          description: How many slices were compared.
        overall:
          $ref: '#/components/schemas/Estimate'
          description: The metric on all rows.
        worst:
          items:
            $ref: '#/components/schemas/Slice'
          type: array
          title: Worst
          description: Only slices whose estimate is worse than the overall one.
      type: object
      required:
      - metric
      - searched
      - overall
      - worst
      title: WorstSlices
      description: The slices that are most surely bad, worst first.
  securitySchemes:
    ApiKey:
      type: http
      description: From `evenhand keys create`. A server on loopback needs none until its first key is made.
      scheme: bearer
