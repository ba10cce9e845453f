version: 2

sources:
  - name: crm
    tables:
      - name: customers
        config:
          meta:
            external_location: ../churn.csv

models:
  - name: churn_predictions
    description: Each customer, with the prediction of the rules that treecompile learned.
    columns:
      - name: prediction
        description: NULL only where a value is not of its column's kind, such as text in a number column.
        data_tests:
          - not_null
