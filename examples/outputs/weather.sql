CASE
  WHEN TRIM(CAST(humidity AS TEXT), ' ') = 'normal' THEN CASE
    WHEN windy IS NULL OR LOWER(TRIM(CAST(windy AS TEXT), ' ')) NOT IN ('true', 't', 'yes', 'y', '1', '1.0') THEN 'yes'  -- rule 3
    WHEN TRIM(CAST(outlook AS TEXT), ' ') IN ('overcast', 'sunny') THEN 'yes'  -- rule 1
    ELSE 'no'  -- rule 2
  END
  WHEN TRIM(CAST(outlook AS TEXT), ' ') = 'sunny' THEN 'no'  -- rule 4
  WHEN TRIM(CAST(outlook AS TEXT), ' ') IN ('overcast', 'sunny') THEN 'yes'  -- rule 5
  WHEN LOWER(TRIM(CAST(windy AS TEXT), ' ')) IN ('true', 't', 'yes', 'y', '1', '1.0') THEN 'no'  -- rule 6
  ELSE 'yes'  -- rule 7
END
