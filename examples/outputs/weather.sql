CASE
  WHEN TRIM(CAST(outlook AS TEXT), ' ') = 'overcast' THEN 'yes'  -- rule 1
  WHEN TRIM(CAST(outlook AS TEXT), ' ') = 'sunny' THEN CASE
    WHEN TRIM(CAST(humidity AS TEXT), ' ') = 'normal' THEN 'yes'  -- rule 2
    ELSE 'no'  -- rule 3
  END
  WHEN LOWER(TRIM(CAST(windy AS TEXT), ' ')) IN ('true', 't', 'yes', 'y', '1', '1.0') THEN 'no'  -- rule 4
  ELSE 'yes'  -- rule 5
END
