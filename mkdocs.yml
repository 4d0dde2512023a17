site_name: Evenhand
site_description: A fairness gate for model releases.
site_dir: .tools/manual
strict: true

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.tabs, search.highlight]

extra_css: [manual.css]
plugins: [search]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Tutorial: [index.md, first-audit.md, credit-model.md, pipelines.md]
  - How-to guides:
      - Audit and repair: [metrics.md, tables.md, models.md, model-check.md, verdicts.md, reports.md, repair.md]
      - Ways to run it: [site.md, command-line.md, python.md, api.md]
      - Further questions: [targets.md, groups.md, pairs.md, compare.md, large-audits.md]
      - Other models and tasks:
          [endpoints.md, language-models.md, free-text.md, multilabel.md, rankings.md, matching.md, speech.md]
      - Govern models: [policies.md, monitors.md, evidence.md]
      - Servers: [operations.md, deployment.md]
  - Reference:
      - Interfaces:
          - reference/spec.md
          - reference/commands.md
          - reference/python.md
          - reference/routes.md
          - reference/settings.md
          - reference/report-formats.md
          - reference/prometheus.md
      - Refusals: [reference/doubts.md, reference/errors.md, reference/combinations.md]
      - Methods and figures: [reference/intervals.md, reference/repair-search.md, speed.md, reference/reliability.md]
      - The code: [architecture.md, reference/test-data.md]
  - Research: [papers.md, amplification.md, studies.md, amplification-paper.md, situations.md]
