CASE
  WHEN LOWER(TRIM(CAST(student AS TEXT), ' ')) IN ('true', 't', 'yes', 'y', '1', '1.0') THEN 'yes'  -- rule 1
  WHEN TRIM(CAST(credit_rating AS TEXT), ' ') = 'excellent' THEN 'yes'  -- rule 2
  ELSE 'no'  -- rule 3
END
