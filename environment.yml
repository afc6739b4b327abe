channels:
  - conda-forge
  - nodefaults
dependencies:
  - qgis=3.44
  - shapely>=2
  - scipy
  - matplotlib-base
  - pytest
  - hypothesis
  - ruff
  - mypy
  - bandit
  - pip
  - pip:
      - pytest-qgis>=5
