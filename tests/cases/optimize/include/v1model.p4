// Stands in for the compiler's file of this name.
