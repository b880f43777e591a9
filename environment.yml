# From the checkout: conda env create -f environment.yml
name: spheresr
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - torch==2.16.0
      - --editable .[notebooks]
