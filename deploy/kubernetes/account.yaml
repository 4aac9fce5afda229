apiVersion: v1
kind: ServiceAccount
metadata:
  name: mailchute
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/mailchute
automountServiceAccountToken: false
