# `make docs` builds the site into site/, and `.venv/bin/mkdocs serve` shows it as you edit.
site_name: demoreel
site_description: A dataset pipeline for imitation learning.
use_directory_urls: false
hooks: [docs/site/hooks.py]
exclude_docs: site/*.py
not_in_nav: project/
extra_css: [site/style.css]
watch: [README.md, CHANGELOG.md]

# The site loads nothing from another host. The theme would fetch fonts unless told not to. It
# would also call GitHub if there were a repo_url, and a CDN for Mermaid or the offline plugin.
theme:
  name: material
  font: false
  icon:
    logo: material/filmstrip
  favicon: site/icon.svg
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/own-data.md
      - tutorials/correcting.md
      - tutorials/publishing.md
  - Guides:
      - Get data in:
          - writing.md
          - importing.md
          - collecting.md
          - playing.md
          - frames.md
      - Check and curate:
          - reviewing.md
          - curating.md
          - audit.md
          - replay.md
          - scoring.md
          - faults.md
      - Annotate and search:
          - annotating.md
          - labelling.md
          - searching.md
          - objects.md
      - Train and evaluate:
          - loading.md
          - training.md
          - trainers.md
          - evaluating.md
          - dagger.md
          - diamond.md
      - Publish:
          - exporting.md
          - hub.md
      - Scale up:
          - scaling.md
          - object-storage.md
      - Play Minecraft:
          - envs.md
          - world.md
          - callbacks.md
          - actions.md
          - bridge.md
          - The mod: project/mod/README.md
          - minecraft-simulators.md
      - Use other simulators:
          - simulators.md
          - robots.md
          - hcraft.md
          - masks.md
      - Extend demoreel:
          - extending.md
          - architecture.md
  - Reference:
      - Overview: api.md
      - reference/commands.md
      - Python:
          - reference/index.md
          - reference/recording.md
          - reference/loading.md
          - reference/learning.md
          - reference/labelling.md
          - reference/checking.md
          - reference/curating.md
          - reference/exchanging.md
          - reference/results.md
          - reference/errors.md
          - reference/schemas.md
          - reference/sim.md
          - reference/callbacks.md
      - store-format.md
      - bridge-protocol.md
      - performance.md
      - Changelog: project/CHANGELOG.md
