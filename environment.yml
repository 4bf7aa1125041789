# micromamba create --file environment.yml, from this folder. Snakemake is not on conda-forge,
# so it comes from pip with Conjura itself.
name: conjura
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14  # later ones need a C compiler for immutables, which Snakemake uses
  - matplotlib-base>=3.10
  - numpy>=2.2
  - packaging<26  # as Snakemake requires
  - pandas>=3.1
  - scipy>=1.16
  - statsmodels>=0.14.6
  - pip
  - pip:
      - --editable .
