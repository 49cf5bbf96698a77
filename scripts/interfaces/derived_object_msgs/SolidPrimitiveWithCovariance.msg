uint8 BOX=1

uint8 type
float64[] dimensions
float64[] covariance
