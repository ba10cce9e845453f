CASE
  WHEN LOWER(TRIM(CAST(house AS TEXT), ' ')) IN ('true', 't', 'yes', 'y', '1', '1.0') THEN 'No'  -- rule 1
  WHEN TRIM(CAST(income AS TEXT), ' ') = '<80K' THEN 'No'  -- rule 2
  WHEN TRIM(CAST(marital AS TEXT), ' ') IN ('Divorced', 'single') THEN 'Yes'  -- rule 3
  ELSE 'No'  -- rule 4
END
