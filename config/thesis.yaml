# Gives ordinary figures and tables of the studies their numbers in the thesis.
version: 2
published: config/published.csv
about: >-
  This report rebuilds the figures and tables of Võ Hoàng Vĩ's MSc thesis, "Một số vấn đề về hồi
  quy Bayes và ứng dụng trong bài toán dự báo" (Quy Nhơn University, 2022). We have its lists of
  figures and tables but none of its result numbers: we infer that its examples are certain
  well-known public ones, take the settings from those, and check against what they printed.

published_note: >-
  The calorie posteriors in this table come from other rows than Figures 3.3 to 3.10. Koehrsen
  left out the two rows with 300 calories or more, and so do the two studies that are compared with
  him. The figures keep those rows, so their numbers differ a little from these.

sources:
  koehrsen: >-
    Will Koehrsen, Bayesian Linear Regression Demonstration (2018),
    https://github.com/WillKoehrsen/Data-Analysis/blob/35b18efab2925357ad1c9385c0d5ed300297c835/bayesian_lr/Bayesian%20Linear%20Regression%20Demonstration.ipynb
  koehrsen_all_rows: >-
    Will Koehrsen, Bayesian Linear Regression Demonstration, the version with all 15,000 rows,
    https://github.com/WillKoehrsen/Data-Analysis/blob/cd47388fb4a9480435376db42b3b5cc2c57491c4/bayesian_lr/Bayesian%20Linear%20Regression%20Demonstration.ipynb
  brownlee: >-
    Jason Brownlee, Autoregression Models for Time Series Forecasting With Python,
    https://machinelearningmastery.com/autoregression-models-time-series-forecasting-python/
  brms: >-
    Paul Bürkner, Handle Missing Values with brms, version 2.17.0,
    https://github.com/cran/brms/blob/448d9d6b6e25da45399bb1c5f2c39f256c78412d/inst/doc/brms_missings.html
  mice: >-
    The R package mice, its README,
    https://github.com/amices/mice/blob/02bdc99a102cfa08f9e1b691d35c0ef4675282ac/README.md
  gregorich: >-
    Steve Gregorich, EM_BOOT macro, example 2,
    https://github.com/friendly/SAS-macros/blob/d3bfce0c19dd291d95e57088956c2679eace74ca/em_boot.sas

chapters:
  - title: Chapter 1. Bayesian inference
    sections:
      - title: A proportion
        text: >-
          Three people see the same trials. The inputs of this example and the next are
          recalled from Bolstad's Introduction to Bayesian Statistics and were not checked against
          a copy, so no published value stands behind them.
        items:
          - {number: table-1.1, study: proportion, name: weights,
             caption: "Chris's weights for the proportion, which straight lines join into a prior."}
          - {number: figure-1.1, study: proportion, name: priors,
             caption: "The priors of Anna (a beta), Bart (uniform) and Chris (piecewise linear)."}
          - {number: figure-1.2, study: proportion, name: posteriors,
             caption: Their three posteriors for the proportion.}
          - {number: table-1.2, study: proportion, name: estimates,
             caption: "Their point estimates and 95% credible intervals, exact and by the normal approximation."}
      - title: A mean
        text: Three people estimate the mean length of trout, whose sd is taken as known.
        items:
          - {number: figure-1.3, study: trout, name: priors,
             caption: "The priors of Arnie (normal), Barb (flat) and Chuck (a trapezium) for the mean length."}
          - {number: figure-1.4, study: trout, name: posteriors,
             caption: Their three posteriors for the mean length.}

  - title: Chapter 2. Bayesian regression
    sections:
      - title: A line with known variance
        text: >-
          The thesis's figure is a sketch. We draw it from a real fit of the same form, to
          the stack-loss data that install with statsmodels, with an assumed sigma.
        items:
          - {number: figure-2.1, study: known_variance, name: assumption,
             caption: "The equal-variance assumption: one normal curve stands on the line at every x."}

  - title: Chapter 3. Applications
    sections:
      - title: "Calories burned: 500 rows"
        text: >-
          Calories are regressed on the duration of exercise, under the priors of Koehrsen's
          notebook unless the config says otherwise. Each study also fits a fully conjugate prior.
        items:
          - {number: figure-3.1, study: calories_all, name: data,
             caption: "Calories burned against duration, for all 15,000 rows."}
          - {number: figure-3.2, study: calories_500, name: priors,
             caption: The priors of the intercept β₀ and the slope β₁.}
          - {number: figure-3.3, study: calories_500, name: summary,
             caption: The posterior summary from the first 500 rows.}
          - {number: figure-3.4, study: calories_500, name: densities,
             caption: The posterior densities of β₀ and β₁ from the first 500 rows.}
          - {number: figure-3.5, study: calories_500, name: lines,
             caption: "The least-squares line and lines drawn from the posterior, over the first 500 rows."}
          - {number: figure-3.6, study: calories_500, name: predictive,
             caption: "The predictive density at 15.5 minutes (blue), the least-squares prediction (red) and the 95% limits (purple), from 500 rows."}
      - title: "Calories burned: 15,000 rows"
        see_also: [calories_better]
        items:
          - {number: figure-3.7, study: calories_all, name: summary,
             caption: The posterior summary from all rows.}
          - {number: figure-3.8, study: calories_all, name: densities,
             caption: The posterior densities of β₀ and β₁ from all rows.}
          - {number: figure-3.9, study: calories_all, name: lines,
             caption: "The least-squares line and lines drawn from the posterior, over all rows."}
          - {number: figure-3.10, study: calories_all, name: predictive,
             caption: "The predictive density at 15.5 minutes (blue), the least-squares prediction (red) and the 95% limits (purple), from all rows."}
      - title: Melbourne temperatures
        see_also: [melbourne_seasonal]
        text: >-
          Daily minimum temperatures are modelled by their own past. The first row is dropped and
          the last seven days are held out. The Bayesian model is set beside AutoReg, a classical
          autoregression with 29 lags. That the Bayesian one has three is inferred from the
          thesis's list of figures.
        items:
          - {number: figure-3.11, study: melbourne, name: series,
             caption: "Daily minimum temperatures in Melbourne, 1981 to 1990."}
          - {number: figure-3.12, study: melbourne, name: autocorrelation,
             caption: The autocorrelation of the temperatures at every lag.}
          - {number: figure-3.13, study: melbourne, name: first_lags,
             caption: The autocorrelation at the first 31 lags.}
          - {number: table-3.1, study: melbourne, name: baseline_holdout,
             caption: "AutoReg's forecasts in °C beside the seven held-out days: static (made once) and walk-forward (one day ahead)."}
          - {number: figure-3.14, study: melbourne, name: baseline_holdout,
             caption: AutoReg's forecasts and the actual temperatures.}
          - {number: figure-3.15, study: melbourne, name: summary,
             caption: The posterior summary of β₀ to β₃ in the Bayesian AR(3).}
          - {number: figure-3.16, study: melbourne, name: posterior,
             caption: The posterior densities of β₀ to β₃.}
          - {number: table-3.2, study: melbourne, name: holdout,
             caption: "Forecasts one day ahead, in °C, by AutoReg and by the Bayesian AR(3) (its mean and 95% interval), and the actual temperatures."}
          - {number: figure-3.17, study: melbourne, name: predictive,
             caption: The predictive density of the first held-out day.}
      - title: NHANES, with missing values
        text: >-
          Body mass index and cholesterol are modelled jointly in 25 records, with each missing
          value as one more unknown.
        items:
          - {number: table-3.3, study: nhanes, name: first_rows,
             caption: The first NHANES records. A blank cell is missing.}
          - {number: figure-3.18, study: nhanes, name: missing,
             caption: Missing (red) and present (yellow) values in each column.}
          - {number: figure-3.19, study: nhanes, name: distribution_bmi,
             caption: The distribution of body mass index.}
          - {number: figure-3.20, study: nhanes, name: distribution_chl,
             caption: The distribution of cholesterol.}
          - {number: figure-3.21, study: nhanes, name: parameters,
             caption: The posteriors of the models for body mass index and cholesterol.}
          - {number: figure-3.22, study: nhanes, name: predicted_chl,
             caption: "Predicted cholesterol against age, with its 95% band."}
          - {number: figure-3.23, study: nhanes, name: predicted_bmi,
             caption: "Predicted body mass index against cholesterol in each age band, with 95% bands."}
