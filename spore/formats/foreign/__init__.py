"""Reading other libraries' models, without importing those libraries.

xgboost, lightgbm, catboost     a library's rules, from its saved form to a `ConvertedModel`
saved                           which of those wrote a file
statistics, cityhash            the columns that CatBoost derives from categories
sklearn                         its forests, and its boosters and isolation forests
ubjson                          the binary JSON that XGBoost saves
nodes                           trees with child indexes, brought into spore's order
inputs, model                   how a converted model reads a table, and the model itself
"""
