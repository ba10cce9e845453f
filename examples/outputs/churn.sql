CASE
  WHEN TRIM(CAST(support_calls AS TEXT), ' ') NOT IN ('', 'NaN', 'nan') AND (CAST(support_calls AS FLOAT8) <> support_calls AND CAST(support_calls AS BIGINT) <> support_calls OR TRIM(CAST(support_calls AS TEXT), ' ') LIKE '+-%') THEN NULL  -- not a number
  WHEN TRIM(CAST(satisfaction AS TEXT), ' ') NOT IN ('', 'NaN', 'nan') AND (CAST(satisfaction AS FLOAT8) <> satisfaction AND CAST(satisfaction AS BIGINT) <> satisfaction OR TRIM(CAST(satisfaction AS TEXT), ' ') LIKE '+-%') THEN NULL  -- not a number
  WHEN TRIM(CAST(joined AS TEXT), ' ') <> '' AND (COALESCE(CAST(DATE(RTRIM(SUBSTR(TRIM(CAST(joined AS TEXT), ' '), 1, 11), ' T') || ' 12:00+01:00') AS TEXT), '-') <> RTRIM(SUBSTR(TRIM(CAST(joined AS TEXT), ' '), 1, 11), ' T') OR TRIM(CAST(joined AS TEXT), ' ') < '0001') THEN NULL  -- not a date
  WHEN TRIM(CAST(monthly_fee AS TEXT), ' ') NOT IN ('', 'NaN', 'nan') AND (CAST(monthly_fee AS FLOAT8) <> monthly_fee AND CAST(monthly_fee AS BIGINT) <> monthly_fee OR TRIM(CAST(monthly_fee AS TEXT), ' ') LIKE '+-%') THEN NULL  -- not a number
  WHEN TRIM(CAST(support_calls AS TEXT), ' ') NOT IN ('', 'NaN', 'nan') AND CAST(support_calls AS FLOAT8) > 3 THEN CASE
    WHEN contract IS NULL OR TRIM(CAST(contract AS TEXT), ' ') NOT IN ('one year', 'two years') THEN 'yes'  -- rule 12
    WHEN TRIM(CAST(satisfaction AS TEXT), ' ') NOT IN ('', 'NaN', 'nan') AND CAST(satisfaction AS FLOAT8) <= 2 THEN 'yes'  -- rule 10
    ELSE 'no'  -- rule 11
  END
  WHEN TRIM(CAST(satisfaction AS TEXT), ' ') NOT IN ('', 'NaN', 'nan') AND CAST(satisfaction AS FLOAT8) <= 2 THEN CASE
    WHEN TRIM(CAST(contract AS TEXT), ' ') IN ('one year', 'two years') THEN 'yes'  -- rule 1
    WHEN autopay IS NULL OR LOWER(TRIM(CAST(autopay AS TEXT), ' ')) NOT IN ('false', 'f', 'no', 'n', '0', '0.0') THEN 'no'  -- rule 4
    WHEN TRIM(CAST(joined AS TEXT), ' ') <> '' AND TRIM(CAST(joined AS TEXT), ' ') >= '2023-10-11' THEN 'yes'  -- rule 3
    ELSE 'no'  -- rule 2
  END
  WHEN TRIM(CAST(contract AS TEXT), ' ') IN ('one year', 'two years') THEN 'no'  -- rule 5
  WHEN autopay IS NULL OR LOWER(TRIM(CAST(autopay AS TEXT), ' ')) NOT IN ('false', 'f', 'no', 'n', '0', '0.0') THEN 'no'  -- rule 9
  WHEN TRIM(CAST(joined AS TEXT), ' ') <> '' AND TRIM(CAST(joined AS TEXT), ' ') >= '2024-02-09' THEN 'yes'  -- rule 8
  WHEN TRIM(CAST(monthly_fee AS TEXT), ' ') NOT IN ('', 'NaN', 'nan') AND CAST(monthly_fee AS FLOAT8) > 59.4 THEN 'yes'  -- rule 7
  ELSE 'no'  -- rule 6
END
