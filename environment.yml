# From the checkout: conda env create -f environment.yml
name: spheresr
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch=2.13.0
  - anywidget
  - filelock
  - jupyterlab
  - latex2mathml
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
  - scipy
  - tabulate
  - tqdm
  - trimesh
  - typer
  - pip:
      - --editable .
