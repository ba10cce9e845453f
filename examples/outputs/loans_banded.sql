CASE
  WHEN marital IS NULL OR TRIM(CAST(marital AS TEXT), ' ') NOT IN ('Divorced', 'single') THEN 'No'  -- rule 4
  WHEN LOWER(TRIM(CAST(house AS TEXT), ' ')) IN ('true', 't', 'yes', 'y', '1', '1.0') THEN 'No'  -- rule 1
  WHEN TRIM(CAST(income AS TEXT), ' ') = '<80K' THEN 'No'  -- rule 2
  ELSE 'Yes'  -- rule 3
END
