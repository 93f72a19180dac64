site_name: spore
site_dir: build/site
use_directory_urls: false  # so that the built pages also open as plain files
exclude_docs: "*.py*"
watch: [spore]

theme:
  name: readthedocs
  highlightjs: false  # Pygments colours the code at build time
  navigation_depth: 4
extra_css: [style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            force_inspection: true  # the forests' docstrings get their inherited parameters at run time
            extensions: [docs/api_extension.py]
            merge_init_into_class: true
            line_length: 100
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            inherited_members: true
            filters: ["!^_", "!_$", "!get_metadata_routing"]  # fitted attributes are described in their class's docstring
            heading_level: 3
            show_root_heading: true
            show_bases: false
            show_source: false
            separate_signature: true

nav:
  - Start:
      - Overview: index.md
      - guide/install.md
  - Guide to forests:
      - guide/forests.md
      - guide/tables.md
      - guide/distributions.md
      - guide/shap.md
      - guide/convert.md
      - guide/ecosystem.md
      - guide/criteria.md
      - guide/stages.md
      - guide/specialized-maps.md
      - guide/comparing.md
  - Guide to hands:
      - guide/hands.md
      - guide/tracking.md
      - guide/joints.md
      - guide/teaching.md
      - guide/rendering.md
  - Reference:
      - Python API:
          - Forests: reference/api/forests.md
          - Criteria: reference/api/criteria.md
          - Hands: reference/api/hands.md
          - Tools for hands: reference/api/hand-tools.md
          - Experiments: reference/api/experiments.md
      - reference/cli.md
      - reference/forests.md
      - reference/criteria.md
      - reference/converted.md
      - reference/model-format.md
      - reference/hands.md
      - reference/files.md
      - reference/renderer.md
      - reference/papers.md
      - reference/limits.md
      - reference/architecture.md
  - Results:
      - results/speed.md
      - Speed in detail:
          - AVX-512: results/speed-tables.md
          - AVX2: results/speed-tables-avx2.md
          - Portable: results/speed-tables-portable.md
          - Each function and command: results/speed-interfaces.md
      - results/tables.md
      - results/hands.md
      - results/paper.md
      - results/specialized-maps.md
      - results/data.md
