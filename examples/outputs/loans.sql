CASE
  WHEN TRIM(CAST(income AS TEXT), ' ') NOT IN ('', 'NaN', 'nan') AND (CAST(income AS FLOAT8) <> income AND CAST(income AS BIGINT) <> income OR TRIM(CAST(income AS TEXT), ' ') LIKE '+-%') THEN NULL  -- not a number
  WHEN LOWER(TRIM(CAST(house AS TEXT), ' ')) IN ('true', 't', 'yes', 'y', '1', '1.0') THEN 'No'  -- rule 1
  WHEN marital IS NULL OR TRIM(CAST(marital AS TEXT), ' ') NOT IN ('Divorced', 'single') THEN 'No'  -- rule 4
  WHEN TRIM(CAST(income AS TEXT), ' ') NOT IN ('', 'NaN', 'nan') AND CAST(income AS FLOAT8) <= 78 THEN 'No'  -- rule 2
  ELSE 'Yes'  -- rule 3
END
