"""The tables of an imputation study, with what each shows in words."""
