# From the checkout: conda env create -f environment.yml
name: spheresr
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch=2.13.0
  - filelock
  - jupyterlab
  - matplotlib
  - nbval
  - numpy
  - pandas
  - papermill
  - pillow
  - pip
  - pooch
  - pytest
  - safetensors
  - scikit-image
  - tqdm
  - trimesh
  - typer
  - pip:
      - --editable .
