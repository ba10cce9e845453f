CASE
  WHEN TRIM(CAST(contract AS TEXT), ' ') IN ('one year', 'two years') THEN CASE
    WHEN (satisfaction < '0' OR CAST(satisfaction AS FLOAT8) <> satisfaction) AND TRIM(CAST(satisfaction AS TEXT), ' ') <> ''
      AND (CAST(satisfaction AS FLOAT8) <> satisfaction AND CAST(satisfaction AS BIGINT) <> satisfaction OR TRIM(CAST(satisfaction AS TEXT), ' ') LIKE '+-%') THEN NULL  -- not a number
    WHEN TRIM(CAST(satisfaction AS TEXT)) <> '' AND CAST(satisfaction AS FLOAT8) <= 2 THEN 'yes'  -- rule 1
    ELSE 'no'  -- rule 2
  END
  WHEN (support_calls < '0' OR CAST(support_calls AS FLOAT8) <> support_calls) AND TRIM(CAST(support_calls AS TEXT), ' ') <> ''
    AND (CAST(support_calls AS FLOAT8) <> support_calls AND CAST(support_calls AS BIGINT) <> support_calls OR TRIM(CAST(support_calls AS TEXT), ' ') LIKE '+-%') THEN NULL  -- not a number
  WHEN TRIM(CAST(support_calls AS TEXT)) <> '' AND CAST(support_calls AS FLOAT8) > 3 AND CAST(support_calls AS FLOAT8) <> 'NaN' THEN 'yes'  -- rule 7
  WHEN autopay IS NULL OR LOWER(TRIM(CAST(autopay AS TEXT), ' ')) NOT IN ('false', 'f', 'no', 'n', '0', '0.0') THEN 'no'  -- rule 6
  WHEN (monthly_fee < '0' OR CAST(monthly_fee AS FLOAT8) <> monthly_fee) AND TRIM(CAST(monthly_fee AS TEXT), ' ') <> ''
    AND (CAST(monthly_fee AS FLOAT8) <> monthly_fee AND CAST(monthly_fee AS BIGINT) <> monthly_fee OR TRIM(CAST(monthly_fee AS TEXT), ' ') LIKE '+-%') THEN NULL  -- not a number
  WHEN TRIM(CAST(monthly_fee AS TEXT)) <> '' AND CAST(monthly_fee AS FLOAT8) > 59.4 AND CAST(monthly_fee AS FLOAT8) <> 'NaN' THEN 'yes'  -- rule 5
  WHEN TRIM(CAST(joined AS TEXT), ' ') <> ''
    AND (COALESCE(SUBSTR(CAST(DATE(RTRIM(SUBSTR(TRIM(CAST(joined AS TEXT), ' '), 1, 11), ' T') || ' 12:00+01:00') AS TEXT), 1, 10), '-')
    <> RTRIM(SUBSTR(TRIM(CAST(joined AS TEXT), ' '), 1, 11), ' T')
    OR TRIM(CAST(joined AS TEXT), ' ') < '0001') THEN NULL  -- not a date
  WHEN TRIM(CAST(joined AS TEXT), ' ') <> '' AND TRIM(CAST(joined AS TEXT), ' ') >= '2024-01-05' THEN 'yes'  -- rule 4
  ELSE 'no'  -- rule 3
END
