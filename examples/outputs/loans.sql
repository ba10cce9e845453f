CASE
  WHEN (income < '0' OR CAST(income AS FLOAT8) <> income) AND TRIM(CAST(income AS TEXT), ' ') <> ''
    AND (CAST(income AS FLOAT8) <> income AND CAST(income AS BIGINT) <> income OR TRIM(CAST(income AS TEXT), ' ') LIKE '+-%') THEN NULL  -- not a number
  WHEN TRIM(CAST(income AS TEXT)) <> '' AND CAST(income AS FLOAT8) > 98 AND CAST(income AS FLOAT8) <> 'NaN' THEN 'No'  -- rule 3
  WHEN TRIM(CAST(income AS TEXT)) <> '' AND CAST(income AS FLOAT8) <= 80 THEN 'No'  -- rule 1
  ELSE 'Yes'  -- rule 2
END
