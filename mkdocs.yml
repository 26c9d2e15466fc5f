site_name: alner
strict: true
use_directory_urls: false  # so that site/index.html can be opened as a file

theme:
  name: material
  font: false  # the theme's fonts would come from another host
  features: [navigation.sections, navigation.footer, content.code.copy]

hooks: [docs/hooks/notebooks.py]
exclude_docs: hooks/

extra_css: [style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: google
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 2
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false

nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - Annotate with people:
      - guides/annotating.md
      - guides/projects.md
      - guides/finishing.md
      - guides/fixing.md
      - guides/other-tools.md
      - guides/production.md
      - guides/server.md
  - Simulate and script:
      - guides/runs.md
      - guides/sweeps.md
      - guides/trackers.md
      - guides/learner.md
      - guides/extending.md
  - Spend fewer labels:
      - guides/hints.md
      - guides/self-tagging.md
      - guides/cost.md
      - guides/rare-types.md
      - guides/tasks.md
      - guides/stopping.md
  - Handle data:
      - guides/data.md
      - guides/nested.md
      - guides/large-pools.md
      - guides/offline.md
  - Notebooks:
      - notebooks/first_run.md
      - notebooks/comparing_strategies.md
      - notebooks/neural_taggers.md
      - notebooks/self_tagging_and_cost.md
      - notebooks/when_to_stop.md
      - notebooks/finishing.md
      - notebooks/your_own.md
  - Reference:
      - reference/glossary.md
      - reference/settings.md
      - reference/formats.md
      - reference/taggers.md
      - reference/neural.md
      - reference/acquisition.md
      - reference/crf.md
      - Python API:
          - reference/api/index.md
          - reference/api/alner.md
          - reference/api/loop.md
          - reference/api/taggers.md
          - reference/api/hints.md
          - reference/api/shipping.md
          - reference/api/certification.md
          - reference/api/acquisition.md
          - reference/api/corpus.md
          - reference/api/crf.md
          - reference/api/analysis.md
          - reference/api/settings.md
          - reference/api/registry.md
          - reference/api/testing.md
  - Background:
      - background/benchmarks.md
      - background/measurements.md
      - background/thesis.md
      - guides/development.md
