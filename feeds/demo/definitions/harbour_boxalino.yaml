# The catalogue's feed is added by `catalogue.py`, from the starter for product sheets.
customer: harbour

connections:
  boxalino:
    partner: boxalino
    route: {kind: files, expire_after: 14d}
    destination: {kind: folder, path: boxalino}
    feeds:
      orders:
        window: changes
        run_at: "05:00"
        documents:
          - type: doc_order
            source: order-lines
            changed: placed_at
            each: order_id
            fields:
              internal_id: order_id
              persona_id: customer_id
              creation: placed_at
              status_code: status
              currency_cd: {value: GBP}
              total_crncy_amt: {sql: quantity * unit_price, take: sum}
              products:
                each: row
                fields: {sku_id: sku, quantity: quantity, unit_sales_price: unit_price}
