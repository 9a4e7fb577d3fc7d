# The manual as a site: `mkdocs build`, or `mkdocs serve` while you write. The navigation follows the folders of docs/.
site_name: schedsim
site_dir: build/site
strict: true
use_directory_urls: false # so that the built pages also open from disk
theme: {name: readthedocs, highlightjs: false, navigation_depth: 3}
hooks: [scripts/site_pages.py]
not_in_nav: /repository/
validation: {anchors: warn, unrecognized_links: warn}
markdown_extensions: [pymdownx.highlight, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            allow_inspection: false
            docstring_style: null
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            filters: ["!^_"]
