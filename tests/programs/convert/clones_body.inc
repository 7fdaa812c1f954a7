sink = value;
return sink * 3;
