# yaml-language-server: $schema=schema.json
title: Bayesian regression and forecasting, rebuilt
thesis: config/thesis.yaml  # numbers and captions for the thesis's figures and tables
offline: skip               # a bare run leaves out studies whose data cannot be reached
figure_formats: [png]       # add pdf or svg
table_formats: [csv]        # add md or tex

datasets:
  exercise:
    url: https://raw.githubusercontent.com/Ubaida20/Calories-Burned-Prediction/b6cb43adc600ba52d65ee83ee6fbc1a23e708120/exercise.csv
    sha256: a33bd9f57b2be4165a81df6a56cc12083b0c8cd4a7f5a71958c14f1e33455ba8
    credit: &kaggle >-
      A Kaggle data set of exercise and calories, with no stated licence. Its calories look
      computed from the other columns, not measured.
  burned:
    url: https://raw.githubusercontent.com/Ubaida20/Calories-Burned-Prediction/b6cb43adc600ba52d65ee83ee6fbc1a23e708120/calories.csv
    sha256: 95bd510744800e35475dd542fd1c55623fcaba2a97ccbd3faeb0217c02587288
    credit: *kaggle
  calories:
    dataset: exercise
    steps:
      - join: {data: burned, "on": User_ID}
  melbourne:
    url: https://raw.githubusercontent.com/jbrownlee/Datasets/d20fcb6402ae34e653d4513b00f39257bb37ed7f/daily-min-temperatures.csv
    sha256: 8b9de63ed6789492bf497625e7f9beb96a63d367b4b0a21754006f749fa5e5da
    credit: Australian Bureau of Meteorology, through the Time Series Data Library.
  nhanes:
    url: https://raw.githubusercontent.com/amices/mice/61083e667fa41cc4bc655492591b100bf8a7e443/data/nhanes.rda
    sha256: b10f475ce8a2b5247477aec8117ad983bb409732ed62bad8c579e9c468673c85
    credit: Schafer (1997), table 6.14, as shipped in the R package mice (GPL >= 2).

studies:
  # ---- The thesis ----
  proportion:
    kind: proportion
    title: One proportion under three priors
    successes: 26
    trials: 100
    priors:
      Anna: {mean: 0.2, sd: 0.08}
      Bart: flat
      Chris: {knots: [0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5], weights: [0, 1, 2, 2, 2, 1, 0]}

  trout:
    kind: mean
    title: The mean length of trout under three priors
    n: 12
    mean: 32
    sd: 2
    priors:
      Arnie: {mean: 30, sd: 4}
      Barb: flat
      Chuck: {knots: [18, 24, 40, 46], weights: [0, 1, 1, 0]}
    labels: {mean: Mean length (cm)}

  # The form of section 2.1. The data and priors are our choice, and sigma is assumed.
  known_variance:
    kind: regression
    title: A line with known variance
    data: {example: stackloss}
    formula: STACKLOSS ~ center(AIRFLOW)
    prior:
      coefficients:
        Intercept: {mean: 15, sd: 10}
        center(AIRFLOW): {between: [-1, 3]}
      sigma: 4
    predict: [{AIRFLOW: 65}]
    labels: {STACKLOSS: "Ammonia lost (parts per 1,000)", AIRFLOW: Air flow}
    figures: [assumption, prior_posterior]

  calories_500:
    kind: regression
    title: Calories burned, first 500 rows
    data: {dataset: calories, steps: [{first: 500}]}
    formula: Calories ~ Duration
    prior:
      coefficients: {mean: 0, sd: 10}
      sigma: {family: half_normal, scale: 10}
    compare: &conjugate
      # Normal-inverse-gamma: the same coefficient prior at sigma = 10, and E[sigma²] = 100.
      conjugate:
        prior:
          coefficients: {mean: 0, sd: 1}
          scaled: true
          sigma: {family: inverse_gamma_variance, shape: 2, scale: 100}
    predict: [{Duration: 15.5}]
    labels: &calorie_labels {Calories: Calories burned (kcal), Duration: Duration (min)}
    figures: [priors, summary, densities, lines, predictive]

  calories_all:
    kind: regression
    title: Calories burned, all rows
    data: calories
    formula: Calories ~ Duration
    prior:
      coefficients: {mean: 0, sd: 10}
      sigma: {family: half_normal, scale: 10}
    compare: *conjugate
    predict: [{Duration: 15.5}]
    labels: *calorie_labels
    figures: [data, summary, densities, lines, predictive]

  # Koehrsen's published tables leave out the two rows with 300 calories or more.
  koehrsen_500:
    kind: regression
    title: Koehrsen's first 500 rows
    data: {dataset: calories, steps: [{filter: Calories < 300}, {first: 500}]}
    formula: Calories ~ Duration
    prior:
      coefficients: {mean: 0, sd: 10}
      sigma: {family: half_normal, scale: 10}
    baseline: false
    labels: *calorie_labels
    figures: []

  koehrsen_all:
    kind: regression
    title: Koehrsen's 14,998 rows
    data: {dataset: calories, steps: [{filter: Calories < 300}]}
    formula: Calories ~ Duration
    prior:
      coefficients: {mean: 0, sd: 10}
      sigma: {family: half_normal, scale: 10}
    predict: [{Duration: 15.5}]
    labels: *calorie_labels
    figures: []

  melbourne:
    kind: forecast
    title: Melbourne temperatures, AR(3)
    data: melbourne
    time: Date
    value: Temp
    gaps: ignore  # the source takes lags by row, although two leap years lack 31 December
    lags: 3
    horizon: 7
    skip: 1
    holdout: 7
    baseline_lags: 29
    autocorrelation: 31
    backtest: 730
    labels: &melbourne_labels {Temp: Minimum temperature (°C)}

  # The priors are the defaults of brms 2.17.0 for these data.
  nhanes:
    kind: joint
    title: Body mass index and cholesterol, with missing values
    data: nhanes
    equations:
      - formula: bmi ~ age * chl
        intercept: {mean: 26.8, scale: 4.6, df: 3}
        sigma: {family: half_t, scale: 4.6, df: 3}
      - formula: chl ~ age
        intercept: {mean: 187.0, scale: 28.2, df: 3}
        sigma: {family: half_t, scale: 28.2, df: 3}
    em: true
    labels:
      age: Age band
      bmi: Body mass index (kg/m²)
      chl: Total cholesterol (mg/dL)

  # ---- Not in the thesis: where the checks of its models lead ----
  calories_better:
    kind: regression
    part: Better models, not in the thesis
    title: Calories with a curve and a spread that grows
    data: calories
    formula: Calories ~ bs(Duration, df=5)
    spread: log(Duration)
    compare:
      straight line: {formula: Calories ~ Duration, family: gaussian, errors: iid}
    predict: [{Duration: 15.5}]
    labels: *calorie_labels
    figures: [effects, residuals, calibration]

  melbourne_seasonal:
    kind: forecast
    part: Better models, not in the thesis
    title: Melbourne temperatures with a yearly season
    data: melbourne
    time: Date
    value: Temp
    lags: 3
    fourier: 2
    horizon: 7
    backtest: 730
    labels: *melbourne_labels

  # ---- Examples on data that install with statsmodels ----
  engel:
    kind: regression
    part: Examples
    title: Food spending and income
    data: {example: engel}
    formula:
      - log(foodexp) ~ log(income)
      - foodexp ~ income
    contrasts: ["log(income) < 1"]  # Engel's law: food's share falls as income rises
    predict: [{income: 1000}]
    original_scale: true
    labels: {income: Income (Belgian francs a year), foodexp: Food spending (francs a year)}
    figures: [effects, residuals, calibration]

  vote:
    kind: regression
    part: Examples
    title: Who meant to vote for Dole in 1996
    data: {example: anes96}
    formula: vote ~ selfLR + age + educ + income  # vote is 0 or 1, so the model is logistic
    effects: [selfLR]
    labels:
      vote: Voting for Dole
      selfLR: Conservatism on a 7-point scale
      age: Age (years)
      educ: Education on a 7-point scale
      income: Income band
    figures: [effects, coefficients, calibration]

  investment:
    kind: regression
    part: Examples
    title: Investment and market value, in eleven firms over twenty years
    data: {example: grunfeld}
    formula: log(invest) ~ log(value) + log(capital) + (1 | firm) + (1 | year)
    spread: log(value)
    compare:
      one line for all: {formula: log(invest) ~ log(value) + log(capital)}
    labels:
      invest: Investment (dollars of 1947)
      value: Market value (dollars of 1947)
      capital: Plant and equipment (dollars of 1947)
      firm: Firm
      year: Year
    figures: [effects, groups, residuals]

  co2:
    kind: forecast
    part: Examples
    title: Carbon dioxide at Mauna Loa
    data: {example: co2}
    time: date
    value: co2
    horizon: 104
    above: 375
    labels: {co2: Carbon dioxide (ppm), date: Date}

  fertility:
    kind: imputation
    part: Examples
    title: Fertility across decades, with missing years imputed
    data:
      example: fertility
      steps:
        - select: [Country Name, "1970", "1980", "1990", "2000", "2010"]
        - rename: {"1970": y1970, "1980": y1980, "1990": y1990, "2000": y2000, "2010": y2010}
    formula: y2010 ~ y1990 + y1970
    labels:
      y1970: Births per woman, 1970
      y1980: Births per woman, 1980
      y1990: Births per woman, 1990
      y2000: Births per woman, 2000
      y2010: Births per woman, 2010

  # ---- Foundations ----
  gallery:
    kind: gallery
    part: Foundations
    title: A gallery of distributions

  coin:
    kind: proportion
    part: Foundations
    title: A coin that lands heads once in three tosses
    successes: 1
    trials: 3
    threshold: 0.5
    labels: {proportion: Chance of heads}

  fading:
    kind: proportion
    part: Foundations
    title: How a prior's advantage fades
    successes: 1
    trials: 3
    truth: 0.5
    labels: {proportion: Chance of heads}
    priors:
      Flat: flat
      Nearly fair: {alpha: 11, beta: 9}
      Mistaken: {alpha: 4, beta: 16}

  poverty:
    kind: mean
    part: Foundations
    title: A conditional of a two-dimensional Gaussian
    data: {example: statecrime}
    value: poverty
    given: {hs_grad: 91}
    labels: {poverty: Poverty rate (%), hs_grad: High-school graduation rate (%)}

  grades:
    kind: classification
    part: Foundations
    title: How a loss matrix moves a decision boundary
    data: {example: spector}
    value: GRADE
    predictors: [GPA, TUCE]
    boundary: [GPA, TUCE]
    loss: {1: {0: 4}}  # to overlook a student who will improve costs four false alarms
    labels: {GPA: Grade point average, TUCE: Economics test score, GRADE: Grade improved}
