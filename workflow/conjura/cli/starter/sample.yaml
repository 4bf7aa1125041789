# Run `conjura run` in this project's folder, then open results/report.html.
# Put your own file in data/ and change a study to suit it. Only what a change affects is redone.

title: My studies

datasets:                          # tables that studies can name; a plain path works too
  households:
    path: data/engel.csv           # CSV, TSV, Excel, Parquet, Stata, SPSS or R data
    credit: "Engel (1857), from Koenker and Bassett (1982); public domain"
    # na: [-999]                   # codes that mean missing
    # steps:                       # cleaning, done in order and listed in the report
    #   - filter: "income < 3000"
    #   - derive: {share: "foodexp / income"}
  firms:
    path: data/grunfeld.csv
    credit: "Grunfeld (1950), from Kleiber and Zeileis (2008); public domain"
  mauna_loa:
    path: data/co2.csv
    credit: "Keeling and Whorf (2004), Scripps Institution of Oceanography; public domain"
  births:
    path: data/fertility.csv
    credit: "The World Bank, World Development Indicators; under its terms of use"

studies:                           # each writes its tables and figures to results/studies/NAME
  food:
    kind: regression
    title: How does spending on food grow with income?
    data: households
    formula: "log(foodexp) ~ log(income)"
    # level: 0.9                   # of each interval; 0.95 unless you say

  investment:
    kind: regression
    title: What explains a firm's investment?
    data: firms
    formula: "invest ~ value + capital + firm"      # text becomes categories
    # prior:                       # in the data's own units; flat unless you say
    #   coefficients: {mean: 0, sd: 500}

  co2:
    kind: forecast
    title: Carbon dioxide at Mauna Loa, a year ahead
    data: mauna_loa
    time: date                     # the step and the seasons are inferred from the dates
    value: co2
    horizon: 52
    labels: {co2: "CO₂ (ppm)"}
    # by: site                     # for many series in one table

  fertility:
    kind: imputation
    title: Births per woman, with the missing years filled in
    data: births
    m: 20                          # the number of completed tables
    formula: "y2010 ~ y1990 + y1970"                # fitted to each, then pooled
