-- Written by treecompile from model.sql.j2. Edit that file, not this one.
{{ config(materialized="table") }}

WITH customers AS (
  SELECT * FROM {{ source("crm", "customers") }}
)

/* Options: --dialect duckdb --table customers */
SELECT
  source.* EXCLUDE (_unreadable, _contract, _satisfaction, _support_calls, _autopay, _monthly_fee, _joined),
  CASE
    WHEN _unreadable = 1 THEN NULL  -- a value that is not of its column's kind
    WHEN _contract IN ('one year', 'two years') THEN CASE
      WHEN _satisfaction <= 2 THEN 'yes'  -- rule 1
      ELSE 'no'  -- rule 2
    END
    WHEN _support_calls > 3 THEN 'yes'  -- rule 7
    WHEN _autopay IS NULL OR _autopay NOT IN ('false', 'f', 'no', 'n', '0', '0.0') THEN 'no'  -- rule 6
    WHEN _monthly_fee > 59.4 THEN 'yes'  -- rule 5
    WHEN _joined >= '2024-01-05' THEN 'yes'  -- rule 4
    ELSE 'no'  -- rule 3
  END AS prediction
FROM (
  SELECT
    source.*,
    CASE
      WHEN NOT CAN_CAST_IMPLICITLY(source.satisfaction, 0e0) AND TRIM(CAST(source.satisfaction AS TEXT), ' ') COLLATE "C" <> ''
        AND (TRY_CAST(source.satisfaction AS DOUBLE) IS NULL OR TRIM(CAST(source.satisfaction AS TEXT), ' ') COLLATE "C" SIMILAR TO '[+]-.*|.*[(].*') THEN 1  -- not a number
      WHEN NOT CAN_CAST_IMPLICITLY(source.support_calls, 0e0) AND TRIM(CAST(source.support_calls AS TEXT), ' ') COLLATE "C" <> ''
        AND (TRY_CAST(source.support_calls AS DOUBLE) IS NULL OR TRIM(CAST(source.support_calls AS TEXT), ' ') COLLATE "C" SIMILAR TO '[+]-.*|.*[(].*') THEN 1  -- not a number
      WHEN NOT CAN_CAST_IMPLICITLY(source.monthly_fee, 0e0) AND TRIM(CAST(source.monthly_fee AS TEXT), ' ') COLLATE "C" <> ''
        AND (TRY_CAST(source.monthly_fee AS DOUBLE) IS NULL OR TRIM(CAST(source.monthly_fee AS TEXT), ' ') COLLATE "C" SIMILAR TO '[+]-.*|.*[(].*') THEN 1  -- not a number
      WHEN TRIM(CAST(source.joined AS TEXT), ' ') COLLATE "C" <> ''
        AND (COALESCE(LEFT(CAST(TRY_CAST(RTRIM(SUBSTR(TRIM(CAST(source.joined AS TEXT), ' ') COLLATE "C", 1, 11), ' T') AS DATE) AS TEXT), 10), '-')
        <> RTRIM(SUBSTR(TRIM(CAST(source.joined AS TEXT), ' ') COLLATE "C", 1, 11), ' T')
        OR TRIM(CAST(source.joined AS TEXT), ' ') COLLATE "C" < '0001') THEN 1  -- not a date
    END AS _unreadable,
    IF(source.contract::TEXT LIKE ' %' OR source.contract::TEXT LIKE '% ', TRIM(source.contract::TEXT, ' '), source.contract::TEXT) COLLATE "C" AS _contract,
    NULLIF(TRY_CAST(source.satisfaction AS DOUBLE), 'NaN') AS _satisfaction,
    NULLIF(TRY_CAST(source.support_calls AS DOUBLE), 'NaN') AS _support_calls,
    LOWER(IF(source.autopay::TEXT LIKE ' %' OR source.autopay::TEXT LIKE '% ', TRIM(source.autopay::TEXT, ' '), source.autopay::TEXT) COLLATE "C") AS _autopay,
    NULLIF(TRY_CAST(source.monthly_fee AS DOUBLE), 'NaN') AS _monthly_fee,
    CASE WHEN TRIM(CAST(source.joined AS TEXT), ' ') COLLATE "C" <> ''
      THEN TRIM(CAST(source.joined AS TEXT), ' ') COLLATE "C" END AS _joined
  FROM customers AS source
) AS source
